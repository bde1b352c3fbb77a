<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds a shared-memory segment that holds whole images. Fast DDS's own has 512 kB: what
     overflows it is lost until a heartbeat, up to 3 s later. Network settings stay as they are. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_images</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_images</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
