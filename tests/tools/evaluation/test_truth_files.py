from weed_tools.evaluation.truth import read_truth


def test_a_truth_file_from_a_german_excel(tmp_path):
    rows = "sep=;", "Feld 3;;", ";;", "LABEL;X;Y", "Maïs;1,25;\N{MINUS SIGN}0,5", ";;", "Klee;2;0"
    (file := tmp_path / "truth.csv").write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    truth = read_truth(file)
    assert truth.labels == ["Maïs", "Klee"]
    assert truth.metres.tolist() == [[1.25, -0.5], [2, 0]]
