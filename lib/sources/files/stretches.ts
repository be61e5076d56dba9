// The pieces in which a file can be read.

/** The byte at `end` is not part of it. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** Bytes that hold whole rows. */
export interface Stretch extends ByteRange {
  readonly checksum: number;
  readonly encoding: string;
  readonly rowsBefore: number;
  readonly lastRow: number;
}

/** Asks a reader to note where the file can be cut. */
export interface Cutter {
  /** A stretch ends at the first chance after so many bytes. */
  readonly bytes: number;
  /** Each is here before its last row is given out. There are none if the file is not delimited. */
  readonly stretches: Stretch[];
}
