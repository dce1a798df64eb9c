package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Workspace;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class PostgresScenarioIT extends Scenario {
  @Override
  Deployment deploy() throws Exception {
    return ComposeDeployment.isChosen()
        ? new ComposeDeployment()
        : LocalDeployment.start(Postgres::start, "silver.online_retail");
  }

  @Test
  @Order(10)
  void theShippedScriptKeepsALargeValueThatHasNoPlaceholder() throws Exception {
    stack
        .source()
        .execute(
            "ALTER TABLE online_retail REPLICA IDENTITY DEFAULT, ADD COLUMN weights float8[]",
            Workspace.read("debezium-config/postgres-replica-identity.sql"),
            SqlWorkload.insert("large"),
            "UPDATE online_retail SET weights = (SELECT array_agg(random()) FROM generate_series(1,"
                + " 2000)) WHERE \"InvoiceNo\" = 'large'",
            "UPDATE online_retail SET \"Country\" = 'Nauru' WHERE \"InvoiceNo\" = 'large'");

    Map<String, Object> updated =
        Workspace.await("the update arrives")
            .until(
                () ->
                    stack.lake().rows(stack.table()).stream()
                        .filter(row -> "Nauru".equals(row.get("Country")))
                        .findAny(),
                Optional::isPresent)
            .orElseThrow();
    assertThat((List<?>) updated.get("weights")).hasSize(2000);
  }
}
