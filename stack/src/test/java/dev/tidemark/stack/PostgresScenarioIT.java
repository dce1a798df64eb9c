package dev.tidemark.stack;

class PostgresScenarioIT extends Scenario {
  @Override
  Deployment deploy() throws Exception {
    return ComposeDeployment.isChosen()
        ? new ComposeDeployment()
        : LocalDeployment.start(Postgres::start, "silver.online_retail");
  }
}
