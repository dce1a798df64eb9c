package dev.tidemark.avro;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import org.apache.iceberg.shaded.org.apache.avro.AvroRuntimeException;
import org.apache.iceberg.shaded.org.apache.avro.JsonProperties;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericData;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericDatumWriter;
import org.apache.iceberg.shaded.org.apache.avro.io.EncoderFactory;
import org.jspecify.annotations.Nullable;

/** The default of a record's field, which the converters note with its type and with the field. */
final class FieldDefault {
  private FieldDefault() {}

  static boolean exists(Schema.Field field) {
    return given(field) != null;
  }

  /** As Avro writes it, without a union's branch. Null if there is none that fits the type. */
  static byte @Nullable [] encoded(Schema.Field field) {
    Object given = given(field);
    if (given == null) {
      return null;
    }
    Schema type = ConnectTypes.valueOf(field.schema());
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      new GenericDatumWriter<>(type)
          .write(
              GenericData.get().getDefaultValue(new Schema.Field("value", type, null, given)),
              EncoderFactory.get().directBinaryEncoder(bytes, null));
    } catch (AvroRuntimeException | IOException misfit) {
      return null;
    }
    return bytes.toByteArray();
  }

  private static @Nullable Object given(Schema.Field field) {
    Object given = ConnectTypes.valueOf(field.schema()).getObjectProp("connect.default");
    given = given == null ? field.defaultVal() : given;
    return given instanceof JsonProperties.Null ? null : given;
  }
}
