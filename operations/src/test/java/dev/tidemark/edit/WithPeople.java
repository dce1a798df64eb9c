package dev.tidemark.edit;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a table of its own, which holds Ann and Bob. */
public abstract class WithPeople {
  @TempDir protected Path home;
  protected People people;

  @BeforeEach
  protected void create() {
    people = new People(home);
    people.write("1 ann 30", "2 bob 40");
  }

  @AfterEach
  protected void close() {
    people.close();
  }
}
