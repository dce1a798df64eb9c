package dev.tidemark;

import static com.tngtech.archunit.core.domain.JavaAccess.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.Version;
import dev.tidemark.database.SourceRow;
import dev.tidemark.mirror.Mirror;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  /** Every package, in an order in which each may use only those before it. */
  private static final List<String> PACKAGES =
      List.of(
          "common change index parquet mirror table table.scan event decode merge commit load history maintenance feed supervisor json mongodb debezium files avro database dialect.postgres dialect.mysql dialect kafka print query edit alter erase correct audit.status audit.verify settings plan source source.database source.kafka source.file write job.maintenance job engine run cli"
              .split(" "));

  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("dev.tidemark");

  /** A package that is renamed or added fails here, so the other rules cannot lapse unnoticed. */
  @Test
  void theListNamesEveryPackage() {
    assertThat(PRODUCT.stream().map(JavaClass::getPackageName).distinct())
        .containsExactlyInAnyOrder(named(PACKAGES));
  }

  @Test
  void packagesDependOneWay() {
    for (int i = 1; i < PACKAGES.size(); i++) {
      forbid(PACKAGES.subList(0, i), named(List.of(PACKAGES.get(i))));
    }
  }

  @Test
  void coreKnowsNeitherFlinkNorKafkasClient() {
    forbid(
        PACKAGES.subList(0, PACKAGES.indexOf("database")),
        "org.apache.flink..",
        "org.apache.iceberg.flink..",
        "org.apache.kafka.clients..");
  }

  @Test
  void verifyDoesNotReuseTheJobsLogic() {
    forbid(
        List.of("audit.verify"),
        named(
            List.of(
                "decode",
                "json",
                "debezium",
                "merge",
                "write",
                "job",
                "dialect.postgres",
                "dialect.mysql",
                "dialect")));
    noClasses()
        .that()
        .resideInAnyPackage(named(List.of("audit.verify")))
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Change.class, Version.class, Ordering.class, SourceRow.class)
        .check(PRODUCT);
  }

  @Test
  void onlyMirrorReadsAndWritesTableProperties() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.tidemark.mirror")
        .should()
        .accessTargetWhere(
            target(
                    owner(
                        assignableTo(Table.class)
                            .or(assignableTo(TableMetadata.class))
                            .or(assignableTo(TableMetadata.Builder.class))))
                .and(target(nameMatching("propert.*|(update|set|remove|replace)Properties"))))
        .check(PRODUCT);
    // These two hand them on, to Iceberg's writers and to new tables.
    noClasses()
        .that()
        .resideOutsideOfPackages(named(List.of("mirror", "table", "commit")))
        .should()
        .callMethod(Mirror.class, "spelled")
        .check(PRODUCT);
  }

  @Test
  void noTwoClassesHaveOneName() {
    assertThat(
            PRODUCT.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .filter(name -> !name.equals("package-info")))
        .doesNotHaveDuplicates();
  }

  private static void forbid(List<String> users, String... used) {
    noClasses()
        .that()
        .resideInAnyPackage(named(users))
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(used)
        .check(PRODUCT);
  }

  private static String[] named(List<String> packages) {
    assertThat(PACKAGES).containsAll(packages);
    return packages.stream().map(name -> "dev.tidemark." + name).toArray(String[]::new);
  }
}
