from setuptools import find_packages, setup

setup(
    name="weed_perception",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/weed_perception"]),
        ("share/weed_perception", ["package.xml"]),
    ],
    package_data={"weed_perception": ["fastdds.xml"]},
    entry_points={
        "console_scripts": [
            "bridge = weed_perception.main:bridge",
            "camera = weed_perception.main:camera",
            "classifier = weed_perception.main:classifier",
            "enhancer = weed_perception.main:enhancer",
            "mapper = weed_perception.main:mapper",
            "recorder = weed_perception.main:recorder",
            "sprayer = weed_perception.main:sprayer",
        ]
    },
)
