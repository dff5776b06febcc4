# SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause)
%YAML 1.2
---
$id: http://devicetree.org/schemas/rapidio/ti,tms320c6455-srio.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: TI TMS320C6455 Serial RapidIO controller, seen from an external host

maintainers:
  - The srio maintainers <maintainers@users.noreply.srio.example>

description: |
  The Serial RapidIO block of a C6455 DSP whose registers and memory a host
  reaches through a bus bridge. The block can address only the DSP's own
  memory, so the host lends it two ranges of that memory and must know where
  the DSP sees them. Registers and descriptors are little-endian.

  The block must already be powered, and no program on the DSP may use it or
  either range. This binding has been used only with a simulated controller.

properties:
  compatible:
    const: ti,tms320c6455-srio

  reg:
    items:
      - description: The registers, 0x21000 bytes.
      - description: The descriptor RAM, 16 KiB.
      - description: A part of the DSP's L2 or DDR2 memory, for payloads.

  reg-names:
    items:
      - const: registers
      - const: descriptors
      - const: buffers

  dma-coherent:
    description:
      Saves flushing the cache on a host whose devices are not coherent by default.
      It is true of any board, since only the CPU touches the host's memory.

  interrupts:
    maxItems: 1
    description:
      Interrupt destination 0, which pulses. It ends at the DSP core, so it
      reaches the host only on a board that relays it.

  num-lanes:
    $ref: /schemas/types.yaml#/definitions/uint32
    enum: [1, 4]
    default: 4
    description: The number of lanes of port 0 that are wired.

  ti,dsp-addresses:
    $ref: /schemas/types.yaml#/definitions/uint32-array
    description: Where the two ranges of memory lie in the DSP's address space.
    items:
      - description: The descriptor RAM.
      - description: The payload memory.

  ti,device-id-bits:
    enum: [8, 16]
    default: 8
    description: The size of device ids throughout the fabric.

  ti,dma-clock-hz:
    minimum: 44700000
    maximum: 500000000
    description:
      The rate of the block's DMA clock, a third of the DSP's core clock. It
      times responses and interrupt pacing.

  ti,line-rate-mbaud:
    $ref: /schemas/types.yaml#/definitions/uint32
    enum: [1250, 2500, 3125]
    description: The rate of each lane.

  ti,reference-clock-hz:
    enum: [125000000, 156250000]
    description: The rate of the SERDES reference clock.

required:
  - compatible
  - reg
  - reg-names
  - ti,dsp-addresses
  - ti,dma-clock-hz
  - ti,line-rate-mbaud
  - ti,reference-clock-hz

additionalProperties: false

examples:
  - |
    rapidio@c0000000 {
        compatible = "ti,tms320c6455-srio";
        reg = <0xc0000000 0x21000>, <0xc0100000 0x4000>, <0xc0800000 0x800000>;
        reg-names = "registers", "descriptors", "buffers";
        interrupts = <8 0>;
        num-lanes = <4>;
        ti,dsp-addresses = <0x02e00000>, <0xe0000000>;
        ti,device-id-bits = <8>;
        ti,dma-clock-hz = <333333333>;
        ti,line-rate-mbaud = <3125>;
        ti,reference-clock-hz = <125000000>;
    };
