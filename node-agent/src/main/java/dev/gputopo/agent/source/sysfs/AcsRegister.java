package dev.gputopo.agent.source.sysfs;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A bridge's Access Control Services, from its configuration space. Only root may read that far.
 */
final class AcsRegister {
  private static final int FIRST_EXTENDED_CAPABILITY = 0x100;
  private static final int MAX_CAPABILITIES = 480;
  private static final int ACS = 0x000d;

  private AcsRegister() {}

  /**
   * Returns the ACS control register, 0 if the bridge has no ACS, or empty if it cannot be read. It
   * reads only along the capability list, as some devices hang on other reads.
   */
  static Optional<Integer> read(Path bridge) {
    try (FileChannel config = FileChannel.open(bridge.resolve("config"))) {
      int offset = FIRST_EXTENDED_CAPABILITY;
      for (int seen = 0; seen < MAX_CAPABILITIES && offset >= FIRST_EXTENDED_CAPABILITY; seen++) {
        int header = word(config, offset);
        if (header == -1) {
          return Optional.empty();
        }
        if ((header & 0xffff) == ACS) {
          return Optional.of(word(config, offset + Integer.BYTES) >>> 16);
        }
        offset = (header >>> 20) & ~0x3;
      }
      return Optional.of(0);
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private static int word(FileChannel config, int offset) throws IOException {
    ByteBuffer word = ByteBuffer.allocate(Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    if (config.read(word, offset) < Integer.BYTES) {
      throw new IOException("the extended configuration space is not readable");
    }
    return word.getInt(0);
  }
}
