package dev.tidemark.catalog;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/**
 * Serves the servlet of the apache/iceberg-rest-fixture image from the same {@code CATALOG_*}
 * variables, but on loopback only. The one argument is the port.
 */
public final class CatalogServer {
  private static final String PREFIX = "CATALOG_";

  private CatalogServer() {}

  public static void main(String[] args) throws Exception {
    Map<String, String> properties = new HashMap<>();
    properties.put("jdbc.schema-version", "V1");
    properties.put("jdbc.strict-mode", "true");
    System.getenv()
        .forEach(
            (variable, value) -> {
              if (variable.startsWith(PREFIX)) {
                String name = variable.substring(PREFIX.length()).toLowerCase(Locale.ROOT);
                properties.put(name.replace("__", "-").replace('_', '.'), value);
              }
            });
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.initialize("backend", properties);

    ServletContextHandler handler = new ServletContextHandler();
    handler.addServlet(
        new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    int port = Integer.parseInt(args[0]);
    Server server = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    server.setHandler(handler);
    server.start();
    server.join();
  }
}
