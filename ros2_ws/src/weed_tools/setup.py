from setuptools import find_packages, setup

setup(
    name="weed_tools",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/weed_tools"]),
        ("share/weed_tools", ["package.xml"]),
    ],
    package_data={"weed_tools": ["export/report/templates/*", "*/static/*", "py.typed"]},
    entry_points={"console_scripts": ["weedscout = weed_tools.cli.main:main"]},
)
