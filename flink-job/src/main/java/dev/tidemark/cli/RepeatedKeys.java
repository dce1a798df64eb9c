package dev.tidemark.cli;

/** What to do when a file's plain rows repeat a key. */
public enum RepeatedKeys {
  REFUSE,
  LAST
}
