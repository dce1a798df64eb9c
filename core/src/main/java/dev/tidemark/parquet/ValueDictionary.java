package dev.tidemark.parquet;

/** The distinct values of a column chunk, numbered in the order in which they came. */
final class ValueDictionary {
  final PlainValues values = new PlainValues();

  /** A hash table with linear probing. A slot holds one more than a value's number. */
  private int[] slots = new int[16];

  private int lastId = -1;

  /** Adds the value if it is new. A repeat of the last one is not even hashed. */
  int idOf(PlainValues from, int index) {
    if (lastId < 0 || !values.isSame(lastId, from, index)) {
      lastId = lookUp(from, index);
    }
    return lastId;
  }

  long heldBytes() {
    return values.heldBytes() + (long) Integer.BYTES * slots.length;
  }

  private int lookUp(PlainValues from, int index) {
    int slot = slotOf(from, index);
    if (slots[slot] != 0) {
      return slots[slot] - 1;
    }
    values.add(from, index);
    slots[slot] = values.size();
    if (values.size() * 2 > slots.length) {
      slots = new int[slots.length * 2];
      for (int id = 0; id < values.size(); id++) {
        slots[slotOf(values, id)] = id + 1;
      }
    }
    return values.size() - 1;
  }

  private int slotOf(PlainValues from, int index) {
    int slot = from.hash(index) & (slots.length - 1);
    while (slots[slot] != 0 && !values.isSame(slots[slot] - 1, from, index)) {
      slot = (slot + 1) & (slots.length - 1);
    }
    return slot;
  }
}
