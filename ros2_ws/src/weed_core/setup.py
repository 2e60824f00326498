from setuptools import find_packages, setup

setup(
    name="weed_core",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/weed_core"]),
        ("share/weed_core", ["package.xml"]),
    ],
    package_data={"weed_core": ["models/*", "py.typed"]},
)
