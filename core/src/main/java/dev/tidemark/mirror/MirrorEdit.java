package dev.tidemark.mirror;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.UpdateProperties;

/** Changes to a table's properties. Of two changes to one property, the later counts. */
public final class MirrorEdit {
  private final Map<String, String> values = new HashMap<>();
  private final Set<String> removed = new HashSet<>();

  public static <T> MirrorEdit of(Property<T> property, T value) {
    return new MirrorEdit().set(property, value);
  }

  /** Sets properties that are spelled already: the user's own, or those of {@link #values}. */
  public static MirrorEdit of(Map<String, String> spelled) {
    return new MirrorEdit().setAll(spelled);
  }

  public <T> MirrorEdit set(Property<T> property, T value) {
    return setAll(Map.of(property.name(), property.print(value)));
  }

  /** For a property that counts by being there. */
  public MirrorEdit set(Property<?> property) {
    return setAll(Map.of(property.name(), "true"));
  }

  public MirrorEdit setAll(Map<String, String> spelled) {
    values.putAll(spelled);
    removed.removeAll(spelled.keySet());
    return this;
  }

  public MirrorEdit remove(Property<?> property) {
    return removeAll(Set.of(property.name()));
  }

  public MirrorEdit removeAll(Set<String> names) {
    values.keySet().removeAll(names);
    removed.addAll(names);
    return this;
  }

  /** What it sets, spelled so that it can travel with a job or go into a new table. */
  public Map<String, String> values() {
    return new HashMap<>(values);
  }

  /** For the staged table of a commit. */
  public void applyTo(Table staged) {
    UpdateProperties update = staged.updateProperties();
    removed.forEach(update::remove);
    values.forEach(update::set);
    update.commit();
  }

  public TableMetadata.Builder applyTo(TableMetadata.Builder next) {
    return next.removeProperties(Set.copyOf(removed)).setProperties(values());
  }

  Map<String, String> appliedTo(Map<String, String> properties) {
    Map<String, String> edited = new HashMap<>(properties);
    edited.keySet().removeAll(removed);
    edited.putAll(values);
    return edited;
  }
}
