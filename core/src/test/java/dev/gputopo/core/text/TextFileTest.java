package dev.gputopo.core.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gputopo.core.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextFileTest {
  private static String read(String text, String charset) throws IOException {
    return TextFile.read("input", new ByteArrayInputStream(text.getBytes(Charset.forName(charset))))
        .text();
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void theEncodingAndItsMarkChangeNothing(String charset) throws IOException {
    String text = "GPU0 │ X\u00a0NV4\r\n".repeat(2000);

    assertThat(read(text, charset)).isEqualTo(text.replace("\r", ""));
    assertThat(read("\ufeff" + text, charset)).isEqualTo(text.replace("\r", ""));
    assertThat(read("", charset)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE"})
  void unmarkedUtf16ThatStartsWithAPromptSymbolKeepsItsAscii(String charset) throws IOException {
    assertThat(read("❯ nvidia-smi\r\nGPU0 X", charset)).endsWith(" nvidia-smi\nGPU0 X");
  }

  @Test
  void aByteThatIsNoUtf8CostsOnlyItsCharacter() throws IOException {
    assertThat(read("45°C GPU0", "ISO-8859-1")).isEqualTo("45\ufffdC GPU0");
  }

  @ParameterizedTest
  @ValueSource(strings = {"$\0\0\0\0\0\0\0 nvidia-smi", "\0\0\u00ff\u00feabcd"})
  void bytesThatAreNoTextAreRefusedByName(String bytes) {
    assertThatThrownBy(() -> read(bytes, "ISO-8859-1"))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("input: not text in UTF-8");
  }
}
