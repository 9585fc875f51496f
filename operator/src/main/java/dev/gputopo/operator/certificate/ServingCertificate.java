package dev.gputopo.operator.certificate;

import dev.gputopo.core.BadInputException;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.cert.CertPathBuilder;
import java.security.cert.CertStore;
import java.security.cert.CertificateParsingException;
import java.security.cert.CollectionCertStoreParameters;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509CertSelector;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/**
 * A key with its certificate.
 *
 * @param authorities what a client has to trust; a self-signed certificate is its own
 */
public record ServingCertificate(
    PrivateKey key, List<X509Certificate> chain, List<X509Certificate> authorities) {
  private static final Duration CLOCK_SKEW = Duration.ofDays(1);
  private static final String KEY = "tls.key";
  private static final String CHAIN = "tls.crt";
  private static final String AUTHORITIES = "ca.crt";

  public static ServingCertificate selfSigned(String host, Instant from, Duration validity) {
    try {
      var generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      KeyPair keys = generator.generateKeyPair();
      var name = new X500Name("CN=gputopo-webhook");
      var altName =
          new GeneralName(
              IPAddress.isValid(host) ? GeneralName.iPAddress : GeneralName.dNSName, host);
      var builder =
          new JcaX509v3CertificateBuilder(
                  name,
                  new BigInteger(127, new SecureRandom()),
                  Date.from(from.minus(CLOCK_SKEW)),
                  Date.from(from.plus(validity)),
                  name,
                  keys.getPublic())
              .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(altName))
              .addExtension(
                  Extension.extendedKeyUsage,
                  false,
                  new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth));
      List<X509Certificate> itself =
          List.of(
              new JcaX509CertificateConverter()
                  .getCertificate(
                      builder.build(
                          new JcaContentSignerBuilder("SHA256withECDSA")
                              .build(keys.getPrivate()))));
      return new ServingCertificate(keys.getPrivate(), itself, itself);
    } catch (GeneralSecurityException | OperatorCreationException | IOException e) {
      throw new IllegalStateException("cannot make a TLS certificate", e);
    }
  }

  /**
   * Reads a Secret's certificate. Throws if the API server would not accept it from this host now.
   */
  static ServingCertificate read(Map<String, String> secretData, String host, Instant now) {
    List<X509Certificate> chain = Pem.certificates(CHAIN, secretData.getOrDefault(CHAIN, ""));
    if (chain.isEmpty()) {
      throw new BadInputException("it has no " + CHAIN);
    }
    List<X509Certificate> authorities =
        Pem.certificates(AUTHORITIES, secretData.getOrDefault(AUTHORITIES, ""));
    var found =
        new ServingCertificate(
            Pem.key(KEY, secretData.getOrDefault(KEY, "")),
            chain,
            authorities.isEmpty() ? List.of(chain.getLast()) : authorities);
    if (!found.isFor(host)) {
      throw new BadInputException(CHAIN + " is not for " + host);
    }
    if (now.isAfter(found.expiry())) {
      throw new BadInputException(CHAIN + " expired at " + found.expiry());
    }
    Instant start = chain.getFirst().getNotBefore().toInstant();
    if (now.isBefore(start)) {
      throw new BadInputException(CHAIN + " is not valid before " + start);
    }
    if (!found.keyFits()) {
      throw new BadInputException(KEY + " is not the RSA or EC key of " + CHAIN);
    }
    if (!found.isForServers()) {
      throw new BadInputException(CHAIN + " is not for server authentication");
    }
    if (!found.chainsToAnAuthority(now)) {
      throw new BadInputException(
          CHAIN + " does not chain to a valid certificate in " + AUTHORITIES);
    }
    return found;
  }

  public Map<String, String> secretData() {
    return Map.of(KEY, Pem.ofKey(key), CHAIN, Pem.ofCertificates(chain), AUTHORITIES, caBundle());
  }

  public String caBundle() {
    return Pem.ofCertificates(authorities);
  }

  public Instant expiry() {
    return chain.getFirst().getNotAfter().toInstant();
  }

  /** A certificate is renewed when a third of its life is left. */
  boolean isDue(Instant now) {
    Duration life = Duration.between(chain.getFirst().getNotBefore().toInstant(), expiry());
    return now.isAfter(expiry().minus(life.dividedBy(3)));
  }

  /** Keeps the key out of logs. */
  @Override
  public String toString() {
    return "certificate " + chain.getFirst().getSerialNumber().toString(16);
  }

  private boolean isFor(String host) {
    try {
      return Stream.ofNullable(chain.getFirst().getSubjectAlternativeNames())
          .flatMap(Collection::stream)
          .anyMatch(name -> name.contains(host));
    } catch (CertificateParsingException e) {
      return false;
    }
  }

  private boolean isForServers() {
    try {
      List<String> usages = chain.getFirst().getExtendedKeyUsage();
      return usages == null
          || usages.contains(KeyPurposeId.id_kp_serverAuth.getId())
          || usages.contains(KeyPurposeId.anyExtendedKeyUsage.getId());
    } catch (CertificateParsingException e) {
      return false;
    }
  }

  /** Unlike Java, the API server also requires the authority itself to be a CA, and unexpired. */
  private boolean chainsToAnAuthority(Instant now) {
    if (authorities.contains(chain.getFirst())) {
      return true;
    }
    Set<TrustAnchor> anchors =
        authorities.stream()
            .filter(ca -> ca.getBasicConstraints() >= 0)
            .filter(ca -> !now.isBefore(ca.getNotBefore().toInstant()))
            .filter(ca -> !now.isAfter(ca.getNotAfter().toInstant()))
            .map(ca -> new TrustAnchor(ca, null))
            .collect(Collectors.toSet());
    try {
      var leaf = new X509CertSelector();
      leaf.setCertificate(chain.getFirst());
      var parameters = new PKIXBuilderParameters(anchors, leaf);
      parameters.addCertStore(
          CertStore.getInstance("Collection", new CollectionCertStoreParameters(chain)));
      parameters.setRevocationEnabled(false);
      parameters.setDate(Date.from(now));
      CertPathBuilder.getInstance("PKIX").build(parameters);
      return true;
    } catch (GeneralSecurityException e) {
      return false;
    }
  }

  private boolean keyFits() {
    try {
      var signature =
          Signature.getInstance(
              key.getAlgorithm().equals("RSA") ? "SHA256withRSA" : "SHA256withECDSA");
      signature.initSign(key);
      byte[] signed = signature.sign();
      signature.initVerify(chain.getFirst().getPublicKey());
      return signature.verify(signed);
    } catch (GeneralSecurityException e) {
      return false;
    }
  }
}
