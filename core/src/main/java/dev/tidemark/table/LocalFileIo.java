package dev.tidemark.table;

import static java.util.Objects.requireNonNull;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.io.SupportsPrefixOperations;

/**
 * Files of a warehouse on this machine. Unlike Hadoop's local file system it starts no process per
 * file, writes no checksum files, and forces each file to disk before a commit can refer to it.
 */
public final class LocalFileIo implements FileIO, SupportsPrefixOperations {
  private static final long serialVersionUID = 1L;
  private static final Pattern SCHEME = Pattern.compile("^file:(//)?");

  @Override
  public InputFile newInputFile(String location) {
    return new Input(location);
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return new OutputTarget(location);
  }

  @Override
  public void deleteFile(String location) {
    Failable.run(() -> Files.deleteIfExists(path(location)));
  }

  @Override
  public Iterable<FileInfo> listPrefix(String prefix) {
    Path root = path(prefix);
    if (!Files.isDirectory(root)) {
      return List.of();
    }
    List<FileInfo> found = new ArrayList<>();
    list(root.toFile(), prefix.endsWith("/") ? prefix : prefix + "/", found);
    return found;
  }

  /** {@link File} is used because it shrugs at files that a concurrent commit deletes. */
  private static void list(File folder, String prefix, List<FileInfo> found) {
    for (File file : Objects.requireNonNullElse(folder.listFiles(), new File[0])) {
      long modified = file.lastModified();
      if (Files.isSymbolicLink(file.toPath())) {
        continue; // What a link leads to is not the table's to delete.
      }
      if (file.isDirectory()) {
        list(file, prefix + file.getName() + "/", found);
      } else if (modified > 0) {
        found.add(new FileInfo(prefix + file.getName(), file.length(), modified));
      }
    }
  }

  @Override
  public void deletePrefix(String prefix) {
    listPrefix(prefix).forEach(file -> deleteFile(file.location()));
  }

  @Override
  public Map<String, String> properties() {
    return Map.of();
  }

  public static Path path(String location) {
    return Path.of(SCHEME.matcher(location).replaceFirst(""));
  }

  private record Input(String location) implements InputFile {
    @Override
    public long getLength() {
      return path(location).toFile().length();
    }

    @Override
    public SeekableInputStream newStream() {
      return org.apache.iceberg.Files.localInput(path(location).toFile()).newStream();
    }

    @Override
    public boolean exists() {
      return Files.exists(path(location));
    }
  }

  private record OutputTarget(String location) implements OutputFile {
    @Override
    public PositionOutputStream create() {
      if (toInputFile().exists()) {
        throw new AlreadyExistsException("File already exists: %s", location);
      }
      return createOrOverwrite();
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      try {
        Files.createDirectories(requireNonNull(path(location).getParent()));
        return new DurableStream(new FileOutputStream(path(location).toFile()));
      } catch (IOException e) {
        throw new UncheckedIOException("Cannot write " + location, e);
      }
    }

    @Override
    public InputFile toInputFile() {
      return new Input(location);
    }
  }

  private static final class DurableStream extends PositionOutputStream {
    private final FileOutputStream file;
    private final OutputStream buffered;
    private long position;
    private boolean closed;

    DurableStream(FileOutputStream file) {
      this.file = file;
      this.buffered = new BufferedOutputStream(file, 1 << 16);
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public void write(int value) throws IOException {
      buffered.write(value);
      position++;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      buffered.write(bytes, offset, length);
      position += length;
    }

    @Override
    public void close() throws IOException {
      if (!closed) {
        closed = true;
        try (file) {
          buffered.flush();
          file.getFD().sync();
        }
      }
    }
  }
}
