package dev.tidemark.parquet;

import java.io.IOException;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.iceberg.shaded.org.apache.parquet.io.DelegatingSeekableInputStream;

/** Iceberg's files as Parquet's. Iceberg does not publish its own adapters. */
final class ParquetStreams {
  private ParquetStreams() {}

  static org.apache.iceberg.shaded.org.apache.parquet.io.InputFile of(InputFile file) {
    return new org.apache.iceberg.shaded.org.apache.parquet.io.InputFile() {
      @Override
      public long getLength() {
        return file.getLength();
      }

      @Override
      public DelegatingSeekableInputStream newStream() {
        SeekableInputStream in = file.newStream();
        return new DelegatingSeekableInputStream(in) {
          @Override
          public long getPos() throws IOException {
            return in.getPos();
          }

          @Override
          public void seek(long position) throws IOException {
            in.seek(position);
          }
        };
      }
    };
  }

  static org.apache.iceberg.shaded.org.apache.parquet.io.OutputFile of(PositionOutputStream out) {
    return new org.apache.iceberg.shaded.org.apache.parquet.io.OutputFile() {
      @Override
      public DelegatingPositionOutputStream create(long blockSize) {
        return new DelegatingPositionOutputStream(out) {
          @Override
          public long getPos() throws IOException {
            return out.getPos();
          }
        };
      }

      @Override
      public DelegatingPositionOutputStream createOrOverwrite(long blockSize) {
        return create(blockSize);
      }

      @Override
      public boolean supportsBlockSize() {
        return false;
      }

      @Override
      public long defaultBlockSize() {
        return 0;
      }
    };
  }
}
