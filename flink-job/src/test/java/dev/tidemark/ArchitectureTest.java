package dev.tidemark;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses PRODUCT = new ClassFileImporter().importPath("target/classes");

  @Test
  void packagesDependOneWay() {
    slices().matching("dev.tidemark.(*)..").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void rulesKnowNothingOfFlink() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..common",
            "..json",
            "..row",
            "..ordering",
            "..debezium",
            "..table",
            "..files",
            "..kafka")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.flink..", "org.apache.iceberg.flink..")
        .check(PRODUCT);
  }

  @Test
  void verifyDoesNotReuseTheJobsLogic() {
    noClasses()
        .that()
        .resideInAPackage("dev.tidemark.verify")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.tidemark.debezium",
            "dev.tidemark.ordering",
            "dev.tidemark.json",
            "dev.tidemark.job")
        .check(PRODUCT);
  }
}
