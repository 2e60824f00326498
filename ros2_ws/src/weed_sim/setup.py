from setuptools import find_packages, setup

setup(
    name="weed_sim",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/weed_sim"]),
        ("share/weed_sim", ["package.xml"]),
    ],
    package_data={"weed_sim": ["py.typed"]},
)
