package dev.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.engine.ClusterEngine;
import dev.tidemark.engine.Engine;
import dev.tidemark.engine.RunOptions;
import dev.tidemark.print.Console;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On a cluster the settings travel in the job graph, so they may only refer to a secret. */
class TypedSecretsTest {
  @TempDir Path home;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "kafka: {ssl.truststore.password: hunter2}",
        "kafka: {ssl.keystore.key: hunter2}",
        "kafka: {sasl.jaas.config: 'x required username=\"${env:HOME}\" password=\"hunter2\";'}",
        "kafka: {sasl.jaas.config: 'x required clientSecret = hunter2;'}",
        "registry: {token: hunter2}",
        "debezium: {database.sslpassword: hunter2}",
        "catalog: {s3.secret-access-key: hunter2}",
        "catalog: {credential: '${env:HOME}:hunter2'}",
        "catalog: {header.Authorization: Bearer hunter2}",
        "catalog: {adls.sas-token.account: hunter2}",
        "catalog: {hadoop.fs.azure.account.key.account: hunter2}",
        "catalog: {some-uri: 'jdbc:postgresql://localhost/lake?user=me&password=hunter2'}",
        "catalog: {some-uri: 'https://me:hunter2@localhost/'}",
        "flink: {s3.secret-key: hunter2}"
      })
  void aSecretItselfIsRefused(String settings) throws IOException {
    assertThat(submit(settings)).contains("job graph").doesNotContain("hunter2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "kafka: {ssl.truststore.password: '${env:HOME}', ssl.keystore.location: /keys}",
        "kafka: {sasl.jaas.config: 'x required username=\"me\" password=\"${env:HOME}\";'}",
        "kafka: {sasl.jaas.config: 'x required useKeyTab=true storeKey=true tokenauth=\"true\";'}",
        "kafka: {sasl.oauthbearer.token.endpoint.url: 'https://localhost/token'}",
        "catalog: {credential: 'me:${env:HOME}', token-refresh-enabled: true, token: ''}",
        "catalog: {header.Authorization: 'Bearer ${env:HOME}', s3.access-key-id: AKIA}",
        "catalog: {client.credentials-provider: a.B}"
      })
  void aReferenceAndASettingThatOnlySoundsSecretPass(String settings) throws IOException {
    assertThat(submit(settings)).contains("is reserved");
  }

  /** The reserved name of the table ends the command before it connects to anything. */
  private String submit(String settings) throws IOException {
    Path file = Files.writeString(home.resolve("job.yaml"), settings);
    StringWriter err = new StringWriter();
    Cli.Host cluster =
        new Cli.Host() {
          @Override
          public Engine engine(RunOptions options, Console console) {
            return new ClusterEngine();
          }
        };
    int status =
        new Cli(new PrintWriter(new StringWriter()), new PrintWriter(err), cluster)
            .run(
                "run",
                "--bootstrap-servers=unused",
                "--topic=a.b__rejects",
                "--config=" + file,
                "--home=" + home);
    assertThat(status).isEqualTo(2);
    return err.toString();
  }
}
