<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS sends images as UDP fragments, and what overflows the receiver's socket is lost.
     Linux grants the buffer only after: sudo sysctl -w net.core.rmem_max=67108864
     Network settings stay as they are, so this can follow your own file in CYCLONEDDS_URI. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <MaxMessageSize>65500B</MaxMessageSize>
    </General>
    <Internal>
      <SocketReceiveBufferSize max="64MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
