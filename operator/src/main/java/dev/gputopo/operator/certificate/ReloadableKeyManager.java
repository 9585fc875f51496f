package dev.gputopo.operator.certificate;

import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/** A server's TLS context, whose certificate can be swapped while it serves. */
public final class ReloadableKeyManager extends X509ExtendedKeyManager {
  private final SSLContext context;

  /**
   * The newest certificate comes first. The previous one is kept, because a handshake asks for the
   * key and the chain in two calls, and a swap can come between them.
   */
  private volatile List<ServingCertificate> certificates;

  /**
   * Starts by serving {@code first}. When the context is used by a client, as in the warm-up, it
   * trusts only that certificate.
   */
  public ReloadableKeyManager(ServingCertificate first) {
    certificates = List.of(first);
    try {
      KeyStore trusted = KeyStore.getInstance("PKCS12");
      trusted.load(null, null);
      trusted.setCertificateEntry("first", first.authorities().getFirst());
      var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(trusted);
      context = SSLContext.getInstance("TLS");
      context.init(new KeyManager[] {this}, trust.getTrustManagers(), null);
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("cannot set up TLS", e);
    }
  }

  public SSLContext context() {
    return context;
  }

  public ServingCertificate current() {
    return certificates.getFirst();
  }

  void serve(ServingCertificate next) {
    certificates = List.of(next, current());
  }

  @Override
  public @Nullable String chooseEngineServerAlias(
      String keyType, Principal @Nullable [] issuers, @Nullable SSLEngine engine) {
    return chooseServerAlias(keyType, issuers, null);
  }

  @Override
  public @Nullable String chooseServerAlias(
      String keyType, Principal @Nullable [] issuers, @Nullable Socket socket) {
    ServingCertificate served = current();
    return served.key().getAlgorithm().equals(keyType) ? served.toString() : null;
  }

  @Override
  public X509Certificate[] getCertificateChain(String alias) {
    return named(alias).chain().toArray(X509Certificate[]::new);
  }

  @Override
  public PrivateKey getPrivateKey(String alias) {
    return named(alias).key();
  }

  @Override
  public String[] getServerAliases(String keyType, Principal @Nullable [] issuers) {
    return Stream.ofNullable(chooseServerAlias(keyType, issuers, null)).toArray(String[]::new);
  }

  @Override
  public String[] getClientAliases(String keyType, Principal @Nullable [] issuers) {
    return new String[0];
  }

  @Override
  public @Nullable String chooseClientAlias(
      String[] keyTypes, Principal @Nullable [] issuers, @Nullable Socket socket) {
    return null;
  }

  private ServingCertificate named(String alias) {
    return certificates.stream()
        .filter(certificate -> certificate.toString().equals(alias))
        .findFirst()
        .orElseGet(this::current);
  }
}
