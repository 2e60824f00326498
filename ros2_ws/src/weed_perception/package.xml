<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>weed_perception</name>
  <version>0.1.0</version>
  <description>Camera, enhancer and classifier nodes of the weedscout field robot</description>
  <maintainer email="maintainers@weedscout.invalid">weedscout maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>weed_core</exec_depend>
  <exec_depend>weed_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
