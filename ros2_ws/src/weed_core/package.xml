<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>weed_core</name>
  <version>0.1.0</version>
  <description>Enhances frames, detects plants and classifies them, without ROS</description>
  <maintainer email="maintainers@weedscout.invalid">weedscout maintainers</maintainer>
  <license>Apache-2.0</license>
  <license>CC-BY-SA-4.0</license>
  <license>CC-BY-4.0</license>

  <exec_depend>python3-bs4</exec_depend>
  <exec_depend>python3-cryptography</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-onnxruntime-pip</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-rosbags-pip</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
