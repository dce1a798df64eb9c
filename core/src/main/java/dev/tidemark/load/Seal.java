package dev.tidemark.load;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import java.io.Serializable;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Hides the values of a row that looks like an erased one. Only the merge can tell whether the
 * source has brought that row back, so it has to be spooled. The secret is never stored, so the
 * spool is of no use once the job has ended.
 */
public final class Seal implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int NONCE_BYTES = 12;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final byte[] secret = random(32);

  private static byte[] random(int length) {
    byte[] bytes = new byte[length];
    RANDOM.nextBytes(bytes);
    return bytes;
  }

  /** Its key stays readable, as it is among the deleted keys. */
  public Change close(Change row) {
    ByteWriter clear = new ByteWriter();
    row.write(clear);
    byte[] nonce = random(NONCE_BYTES);
    return new Change(
        row.kind(),
        row.flags(),
        row.key(),
        Version.UNKNOWN,
        new ByteReader(crypt(Cipher.ENCRYPT_MODE, nonce, clear.toBytes())),
        new ByteReader(nonce));
  }

  public Change open(Change sealed) {
    return Change.read(
        new ByteReader(
            crypt(Cipher.DECRYPT_MODE, sealed.reject().remaining(), sealed.row().remaining())));
  }

  private byte[] crypt(int mode, byte[] nonce, byte[] bytes) {
    try {
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      cipher.init(mode, new SecretKeySpec(secret, "AES"), new GCMParameterSpec(128, nonce));
      return cipher.doFinal(bytes);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Cannot seal or open an erased row", e);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Seal seal && Arrays.equals(secret, seal.secret);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(secret);
  }
}
