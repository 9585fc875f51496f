package dev.gputopo.core.probe;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The lines follow the format strings in the libraries of NCCL 2.14 and 2.32. */
class NcclLogTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM/read                 | P2P/CUMEM
          Channel 01/0 : 1[1b000] -> 0[1a000] via P2P/IPC                | P2P/IPC
          Channel 02/1 : 0[0] -> 5[5] via P2P/indirect/1[1]              | P2P/indirect
          Channel 00 : 0[0] -> 1[1] via SHM/direct/direct                | SHM/direct
          Channel 00/0 : 1[0] -> 0[0] [receive] via NET/Socket/0         | NET/Socket
          NVLS comm 0x7f10 headRank 0 nHeads 8 nvlsRanks 8 buffSize 1024 | NVLS
          NVLS multicast support is not available on dev 0               |
          ECC: unavailable via NVML across 2 ranks in comm 0x1           |
          """)
  void theTransportIsReadFromTheLinesOfItsChannels(String text, String transport) {
    assertThat(NcclLog.transport("gpu1:24:27 [0] NCCL INFO " + text).orElse(null))
        .isEqualTo(transport);
  }

  @Test
  void aWarningLosesItsHostAndAddresses() {
    String prefix = "[2026-01-01 04:17:16] gpu1:24:27 [0] misc/socket.cc:329 (connect) NCCL WARN ";

    assertThat(NcclLog.warning(prefix + "Connection closed by remote peer gpu1.example<41234>"))
        .contains("Connection closed by remote peer a rank");
    assertThat(NcclLog.warning(prefix + "Connect to fe80::1%eth0<5> failed : Connection refused"))
        .contains("Connect to a rank failed : Connection refused");
    assertThat(NcclLog.warning("gpu1:24:27 [0] NCCL INFO Bootstrap: Using lo:127.0.0.1<0>"))
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          Error while creating shared memory segment /dev/shm/nccl-a (size 9637888), error: No space left on device (28) | true | false
          Error: failed to extend /dev/shm/nccl-a to 9637892 bytes                      | true  | false
          Cuda failure 2 'out of memory'                                                | true  | false
          Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'   | false | true
          Cuda failure 'no kernel image is available for execution on the device'       | false | true
          Cuda failure 'peer access is not supported between these two devices'         | false | false
          Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 1 'invalid argument'. | false | false
          """)
  void theProbesOwnTroublesAreToldFromTheNodes(String warning, boolean lack, boolean wrongBuild) {
    assertThat(NcclLog.isOutOfResources(warning)).isEqualTo(lack);
    assertThat(NcclLog.isWrongBuild(warning)).isEqualTo(wrongBuild);
  }

  @Property(tries = 200, seed = "16")
  void anyWarningBecomesOneShortLineOfAscii(@ForAll String text) {
    assertThat(NcclLog.warning("h:1:1 [0] a.cc:1 NCCL WARN " + text).orElseThrow())
        .matches("[ -~]{0,200}");
  }
}
