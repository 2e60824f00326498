from setuptools import find_packages, setup

setup(
    name="weed_bringup",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/weed_bringup"]),
        ("share/weed_bringup", ["package.xml"]),
        ("share/weed_bringup/config", ["config/robot.yaml"]),
        ("share/weed_bringup/launch", ["launch/replay.launch.py", "launch/robot.launch.py"]),
        ("share/weed_bringup/rviz", ["rviz/robot.rviz"]),
        ("share/weed_bringup/urdf", ["urdf/robot.urdf"]),
    ],
    entry_points={
        "console_scripts": [
            "health = weed_bringup.health:main",
            "page = weed_bringup.page:main",
            "robot = weed_bringup.robot:main",
        ]
    },
)
