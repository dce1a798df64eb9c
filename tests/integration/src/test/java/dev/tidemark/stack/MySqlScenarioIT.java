package dev.tidemark.stack;

import org.junit.jupiter.api.Tag;

@Tag("mysql")
@Tag("slow")
class MySqlScenarioIT extends Scenario {
  @Override
  Deployment deploy() throws Exception {
    return LocalDeployment.start(MySql::start, "silver.from_mysql");
  }
}
