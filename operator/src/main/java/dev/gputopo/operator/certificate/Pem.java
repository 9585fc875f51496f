package dev.gputopo.operator.certificate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.gputopo.core.BadInputException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringReader;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x9.X9ObjectIdentifiers;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/**
 * Reads and writes base64-encoded PEM text, which is the form that both a Secret and a caBundle
 * hold.
 */
public final class Pem {
  private Pem() {}

  static String ofCertificates(List<X509Certificate> certificates) {
    var text = new StringBuilder();
    try {
      for (X509Certificate certificate : certificates) {
        text.append(block("CERTIFICATE", certificate.getEncoded()));
      }
    } catch (CertificateException e) {
      throw new IllegalStateException("a parsed certificate has no encoding", e);
    }
    return encode(text.toString());
  }

  static String ofKey(PrivateKey key) {
    return encode(block("PRIVATE KEY", key.getEncoded()));
  }

  public static List<X509Certificate> certificates(String field, String base64) {
    try {
      return CertificateFactory.getInstance("X.509")
          .generateCertificates(new ByteArrayInputStream(decode(base64).getBytes(UTF_8)))
          .stream()
          .map(X509Certificate.class::cast)
          .toList();
    } catch (CertificateException | IllegalArgumentException e) {
      throw new BadInputException(field + " is not a PEM certificate", e);
    }
  }

  /** Reads a key in PKCS #8, or in the RSA and EC forms that cert-manager writes by default. */
  static PrivateKey key(String field, String base64) {
    String problem = field + " is not an unencrypted PEM key";
    try (var blocks = new PEMParser(new StringReader(decode(base64)))) {
      for (Object block = blocks.readObject(); block != null; block = blocks.readObject()) {
        if ((block instanceof PEMKeyPair pair ? pair.getPrivateKeyInfo() : block)
            instanceof PrivateKeyInfo key) {
          // Bouncy Castle calls this algorithm ECDSA, and the JDK knows it only as EC.
          return new JcaPEMKeyConverter()
              .setAlgorithmMapping(X9ObjectIdentifiers.id_ecPublicKey, "EC")
              .getPrivateKey(key);
        }
      }
    } catch (IOException | RuntimeException e) {
      throw new BadInputException(problem, e);
    }
    throw new BadInputException(problem);
  }

  private static String block(String type, byte[] content) {
    return "-----BEGIN %s-----\n%s\n-----END %s-----\n"
        .formatted(
            type, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content), type);
  }

  private static String encode(String text) {
    return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }

  private static String decode(String base64) {
    return new String(Base64.getDecoder().decode(base64), UTF_8)
        .replace("\uFEFF", "")
        .lines()
        .map(String::strip)
        .collect(joining("\n"));
  }
}
