package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.query.RowJson;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A real replica set and Debezium's connector for it, with whole documents and with flattened ones.
 */
@Tag("slow")
class MongoDbIT {
  private final int port = Ports.free();

  @Test
  void collectionsEndAsTheirDocuments() throws Exception {
    Workspace.tool("mongodb");
    LocalConnect services = LocalConnect.shared();
    Tool tool = new Tool(Workspace.newDirectory("home"));
    try (Program.Running server = start()) {
      initiate(server);
      python(
              """
              shop.orders.insert_many([
                {'_id': ObjectId('65f000000000000000000001'), 'total': Decimal128('10.50'), 'placed': datetime(2025, 3, 1, 9), 'code': 7, 'code__string': 'own'},
                {'_id': 2, 'code': 'A-1', 'tags': ['new'], 'address': {'city': 'Lima'}},
                {'_id': '2', 'code': 1}, {'_id': {'a': 1}, 'code': 2}])
              shop.stock.insert_many([{'_id': 1, 'n': 5}, {'_id': 2, 'n': 6}])
              """)
          .run()
          .exits(0);
      connect(services, "orders", Map.of());
      connect(
          services,
          "stock",
          Map.of(
              "transforms",
              "flat",
              "transforms.flat.type",
              "io.debezium.connector.mongodb.transforms.ExtractNewDocumentState",
              "transforms.flat.add.fields",
              "op,source.ts_ms,source.ord"));
      String[] run = {
        "run",
        "--once",
        "--bootstrap-servers",
        services.bootstrapServers(),
        "--topic",
        "orders.shop.orders",
        "--topic",
        "stock.shop.stock"
      };
      Workspace.await("the snapshots are in")
          .untilAsserted(
              () -> {
                tool.run(run).exits(0);
                assertThat(
                        List.of(
                            tool.rows("silver.orders").size(), tool.rows("silver.stock").size()))
                    .containsExactly(4, 2);
              });

      python(
              """
              for i in range(20): shop.orders.update_one({'_id': '2'}, {'$inc': {'code': 1}})
              shop.orders.delete_one({'_id': {'a': 1}})
              shop.orders.update_one({'_id': 2}, {'$unset': {'tags': 1}})
              shop.stock.delete_one({'_id': 1})
              shop.stock.update_one({'_id': 2}, {'$set': {'n': 'none'}})
              """)
          .run()
          .exits(0);
      Workspace.await("the changes are in")
          .untilAsserted(
              () -> {
                tool.run(run).exits(0);
                assertThat(values(tool, "silver.orders"))
                    .containsExactlyInAnyOrder(
                        Map.of(
                            "_id",
                            "65f000000000000000000001",
                            "total",
                            "10.500000000000000000",
                            "placed",
                            "2025-03-01T09:00:00.000000Z",
                            "code",
                            "7",
                            "code__string_",
                            "own"),
                        Map.of("_id", "2", "code", "A-1", "address", "{\"city\":\"Lima\"}"),
                        Map.of("_id", "\"2\"", "code", "21"));
                assertThat(values(tool, "silver.stock"))
                    .containsExactly(Map.of("_id", "2", "n", "none"));
              });
      tool.run("verify", "--all", "--bootstrap-servers", services.bootstrapServers()).exits(0);
    } finally {
      for (String name : List.of("orders", "stock")) {
        Http.send("DELETE", services.url() + "/connectors/" + name);
      }
    }
  }

  private Program.Running start() throws Exception {
    return new Program(
            "mongod",
            Workspace.tool("mongodb").resolve("bin/mongod"),
            "--replSet",
            "rs",
            "--bind_ip",
            "127.0.0.1",
            "--port",
            port,
            "--nounixsocket",
            "--dbpath",
            Workspace.newDirectory("mongodb"))
        .start();
  }

  /** Only a replica set has a change stream. */
  private void initiate(Program.Running server) throws Exception {
    server.awaitReady(() -> python("client.admin.command('ping')").run().status() == 0);
    python(
            "client.admin.command('replSetInitiate', {'_id': 'rs', 'members': [{'_id': 0, 'host':"
                + " '127.0.0.1:"
                + port
                + "'}]})")
        .run()
        .exits(0);
    server.awaitReady(
        () ->
            python("assert client.admin.command('hello')['isWritablePrimary']").run().status()
                == 0);
  }

  /** Which of a field's types gets the column of its plain name depends on the order of arrival. */
  private static List<Map<String, String>> values(Tool tool, String table) {
    return tool.rows(table).stream()
        .map(
            row ->
                row.propertyStream()
                    .filter(cell -> !cell.getValue().isNull())
                    .collect(
                        Collectors.toMap(
                            cell -> cell.getKey().replaceFirst("__[a-z]+$", ""),
                            cell -> RowJson.text(cell.getValue()))))
        .toList();
  }

  private void connect(LocalConnect services, String collection, Map<String, String> more)
      throws Exception {
    Map<String, String> settings = new HashMap<>(more);
    settings.put("connector.class", "io.debezium.connector.mongodb.MongoDbConnector");
    settings.put("mongodb.connection.string", "mongodb://127.0.0.1:" + port + "/?replicaSet=rs");
    settings.put("topic.prefix", collection);
    settings.put("collection.include.list", "shop." + collection);
    settings.put("topic.creation.default.partitions", "3");
    settings.put("topic.creation.default.replication.factor", "1");
    Http.send("PUT", services.url() + "/connectors/" + collection + "/config", settings);
  }

  private Program python(String statements) {
    return new Program(
        "pymongo",
        Workspace.tool("mongodb").resolve("bin/python"),
        "-c",
        """
        from datetime import datetime
        from bson import Decimal128, ObjectId
        from pymongo import MongoClient
        client = MongoClient('127.0.0.1', %d, directConnection=True)
        shop = client.shop
        """
                .formatted(port)
            + statements);
  }
}
