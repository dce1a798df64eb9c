package dev.tidemark.mirror;

import static dev.tidemark.mirror.Codec.FLAG;
import static dev.tidemark.mirror.Codec.NUMBER;
import static dev.tidemark.mirror.Codec.TEXT;
import static dev.tidemark.mirror.Codec.TEXTS;

import dev.tidemark.common.OnBadRecord;
import dev.tidemark.mirror.Property.Family;
import java.util.List;
import org.apache.iceberg.TableProperties;

/** What the user has asked of a table, by an option or with {@code alter}. */
public final class Chosen {
  /** By column. The value is {@link #OWN} or {@code true}. */
  public static final Family<String> EXCLUDED = new Family<>("tidemark.rule.exclude-column.", TEXT);

  /** By column, with the same values. */
  public static final Family<String> HASHED = new Family<>("tidemark.rule.hash-column.", TEXT);

  /** The value of a rule from the table's own entry, which no other table can satisfy. */
  public static final String OWN = "own";

  /** By private column: the events may lack it. */
  public static final Family<Boolean> OPTIONAL =
      new Family<>("tidemark.rule.optional-column.", FLAG);

  public static final Family<Boolean> DROPPED = new Family<>("tidemark.rule.dropped-column.", FLAG);
  public static final Family<Boolean> RETYPED = new Family<>("tidemark.rule.retyped-column.", FLAG);

  /** By column, the type as {@code --column-type} has declared it. */
  public static final Family<String> DECLARED = new Family<>("tidemark.rule.column-type.", TEXT);

  /** By a column's former name, the one that it has now. */
  public static final Family<String> RENAMED = new Family<>("tidemark.rule.renamed-column.", TEXT);

  /** By column, the JSON that its nulls were replaced by. */
  public static final Family<String> FILLED = new Family<>("tidemark.rule.filled-column.", TEXT);

  /** By field id. */
  public static final Family<OlderValue> OLDER_VALUE =
      new Family<>("tidemark.rule.older-value.", OlderValue.CODEC);

  /** For a table that does not exist yet, the key's columns. */
  public static final Property<List<String>> KEY = new Property<>("tidemark.rule.key", TEXTS);

  /** By number, from 0 for the oldest: the columns of a key that {@code alter} has replaced. */
  public static final Family<List<String>> FORMER_KEY =
      new Family<>("tidemark.rule.former-key.", TEXTS);

  /** It decides only how a table is created. */
  public static final Property<AppendOnly> APPEND_ONLY =
      new Property<>("tidemark.rule.append-only", Codec.oneOf(AppendOnly.NEVER));

  public static final Property<Boolean> HISTORY = new Property<>("tidemark.rule.history", FLAG);

  /** How many milliseconds the history keeps a version after it has ended. Zero is for ever. */
  public static final Property<Long> HISTORY_RETENTION =
      new Property<>("tidemark.rule.history-retention-ms", NUMBER);

  /** How many milliseconds a delete is remembered. Zero is for ever. */
  public static final Property<Long> DELETED_KEY_RETENTION =
      new Property<>("tidemark.rule.deleted-key-retention-ms", NUMBER);

  /** If it is set, it counts for more than the job's option. */
  public static final Property<OnBadRecord> ON_BAD_RECORD =
      new Property<>("tidemark.rule.on-bad-record", Codec.oneOf(OnBadRecord.REJECT));

  /** The topic that goes here, because its usual table is another's. */
  public static final Property<String> TOPIC = new Property<>("tidemark.rule.topic", TEXT);

  /** Names the position at which a gap was accepted. */
  public static final Property<String> ACCEPTED_GAP =
      new Property<>("tidemark.rule.accepted-gap", TEXT);

  /** By a value of {@code --accept}. It is false once that was taken back. */
  public static final Family<Boolean> ACCEPTED = new Family<>("tidemark.rule.accepted.", FLAG);

  /** As given to {@code --unavailable-value}. */
  public static final Property<String> UNAVAILABLE_VALUE =
      new Property<>("tidemark.unavailable-value", TEXT);

  /** About how many rows a chunk of a load has. At zero, that follows the table's size. */
  public static final Property<Long> CHUNK_ROWS =
      new Property<>("tidemark.load.chunk-rows", NUMBER);

  /** These are Iceberg's own. */
  public static final Property<String> NAME_MAPPING =
      new Property<>(TableProperties.DEFAULT_NAME_MAPPING, TEXT);

  public static final Property<Long> MAX_REF_AGE =
      new Property<>(
          TableProperties.MAX_REF_AGE_MS, Codec.number(TableProperties.MAX_REF_AGE_MS_DEFAULT));
  public static final Property<Long> ROW_GROUP_BYTES =
      new Property<>(
          TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
          Codec.number(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES_DEFAULT));

  /** When a new table is made append-only. */
  public enum AppendOnly {
    NEVER,
    IF_KEYLESS,
    ALWAYS
  }

  private Chosen() {}
}
