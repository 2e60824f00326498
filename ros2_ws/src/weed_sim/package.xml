<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>weed_sim</name>
  <version>0.1.0</version>
  <description>A simulated field and simulated devices for the weedscout field robot</description>
  <maintainer email="maintainers@weedscout.invalid">weedscout maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>weed_core</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
