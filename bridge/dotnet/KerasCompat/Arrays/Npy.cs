using System.Globalization;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>NumPy's .npy format. It is here, not in Python, because an NDArray needs no Python.</summary>
internal static partial class Npy
{
    private const int LongestHeader = 10_000;
    private const int ChunkBytes = 1 << 20;

    private static readonly Dictionary<string, DType> Codes = new()
    {
        ["b1"] = DType.Bool,
        ["i1"] = DType.Int8,
        ["i2"] = DType.Int16,
        ["i4"] = DType.Int32,
        ["i8"] = DType.Int64,
        ["u1"] = DType.UInt8,
        ["u2"] = DType.UInt16,
        ["u4"] = DType.UInt32,
        ["u8"] = DType.UInt64,
        ["f2"] = DType.Float16,
        ["f4"] = DType.Float32,
        ["f8"] = DType.Float64,
        ["c16"] = DType.Complex128,
    };

    private static ReadOnlySpan<byte> Magic => [0x93, 0x4E, 0x55, 0x4D, 0x50, 0x59]; // 0x93, then NUMPY

    private static char NativeOrder => BitConverter.IsLittleEndian ? '<' : '>';

    /// <summary>Reads <paramref name="length"/> bytes, and checks them against <paramref name="crc32"/> if there is one.</summary>
    public static NDArray Read(Stream stream, long length, string name, uint? crc32 = null)
    {
        try
        {
            CheckedReader reader = new(stream, crc32);
            NDArray array = ReadBody(reader, length, ReadHeader(reader));
            reader.Verify();
            return array;
        }
        catch (Exception error) when (error is EndOfStreamException or InvalidDataException or ArgumentException or OverflowException)
        {
            throw new InvalidDataException($"Cannot read {name}: {(error is EndOfStreamException ? "it is empty or truncated." : error.Message)}", error);
        }
    }

    public static void Write(Stream stream, NDArray array)
    {
        Array flat = array.Flat();
        if (flat is string[] texts)
        {
            WriteStrings(stream, texts, array.Shape);
            return;
        }

        WriteHeader(stream, Codes.First(pair => pair.Value == array.DType).Key, array.Shape);
        ForEachChunk(flat, array.DType, chunk => stream.Write(chunk));
    }

    private static void WriteHeader(Stream stream, string code, Shape shape)
    {
        string header = $"{{'descr': '{NativeOrder}{code}', 'fortran_order': False, 'shape': {shape}, }}";
        header = header.PadRight(((header.Length + 11 + 63) / 64 * 64) - 11) + "\n"; // the data starts on a multiple of 64
        stream.Write([.. Magic, 1, 0, (byte)header.Length, (byte)(header.Length >> 8), .. Encoding.ASCII.GetBytes(header)]);
    }

    private static Header ReadHeader(CheckedReader reader)
    {
        byte[] start = reader.Read(8);
        if (!start.AsSpan().StartsWith(Magic) || start[6] is < 1 or > 3)
        {
            throw new InvalidDataException(start[0] == 'P' && start[1] == 'K' ? "it is an archive. Use LoadArchive." : "it is not a .npy file.");
        }

        long size = reader.Read(start[6] == 1 ? 2 : 4).Select((part, i) => (long)part << (8 * i)).Sum();
        string text = size <= LongestHeader ? Encoding.UTF8.GetString(reader.Read((int)size)) : "";
        Match type = TypePattern().Match(text), order = OrderPattern().Match(text), shape = ShapePattern().Match(text);
        if (!order.Success || !shape.Success)
        {
            throw new InvalidDataException("its header is damaged.");
        }

        return type.Success && (type.Groups[2].Value is "U" or "S" || Codes.ContainsKey(Code()) || Code() == "c8")
            ? new(
                Code(),
                Number(type.Groups[3]),
                type.Groups[1].Value[0] is '<' or '>' && type.Groups[1].Value[0] != NativeOrder,
                order.Groups[1].Value == "True",
                [.. shape.Groups[1].Captures.Select(Number)])
            : throw new InvalidDataException($"it holds neither plain numbers, bools nor strings: {text.Trim()}");

        string Code() => type.Groups[2].Value + type.Groups[3].Value;
        static int Number(Capture digits) => int.Parse(digits.Value, CultureInfo.InvariantCulture);
    }

    private static NDArray ReadBody(CheckedReader reader, long length, Header header)
    {
        Layout layout = header.ColumnMajor ? Layout.RowMajor([.. header.Dimensions.Reverse()]).Transpose([]) : Layout.RowMajor(header.Dimensions);
        long needed = layout.Size * header.ItemSize, present = length - reader.Position;
        bool hasNulCounts = header.Kind is 'U' or 'S' && present == needed + ((long)layout.Size * CountBytes);
        if (header.ItemSize == 0 || (present != needed && !hasNulCounts))
        {
            throw new InvalidDataException($"its shape {Layout.Describe(header.Dimensions)} needs {needed} bytes of data, but it has {present}.");
        }

        if (header.Kind is 'U' or 'S')
        {
            return new(DType.String, ReadStrings(reader, header, layout.Size, hasNulCounts), layout);
        }

        if (header.Code == "c8")
        {
            float[] parts = (float[])ReadNumbers(reader, DType.Float32, checked(2 * layout.Size), header.Swapped);
            return new(DType.Complex128, parts.Chunk(2).Select(pair => new Complex(pair[0], pair[1])).ToArray(), layout);
        }

        return new(Codes[header.Code], ReadNumbers(reader, Codes[header.Code], layout.Size, header.Swapped), layout);
    }

    private static Array ReadNumbers(CheckedReader reader, DType dtype, int count, bool swapped)
    {
        Array storage = dtype.Elements.Allocate(count);
        int word = Math.Min(8, dtype.Elements.ItemSize);
        ForEachChunk(storage, dtype, chunk =>
        {
            reader.Read(chunk);
            for (int i = 0; swapped && i < chunk.Length; i += word)
            {
                chunk.Slice(i, word).Reverse();
            }

            // NumPy takes any byte but 0 for true, and .NET compares the bytes.
            foreach (ref byte value in dtype == DType.Bool ? chunk : [])
            {
                value = Math.Min(value, (byte)1);
            }
        });
        return storage;
    }

    // In chunks, since a span cannot cover more than 2 GiB.
    private static void ForEachChunk(Array storage, DType dtype, Action<Span<byte>> visit)
    {
        long bytes = (long)storage.Length * dtype.Elements.ItemSize;
        for (long start = 0; start < bytes; start += ChunkBytes)
        {
            ref byte first = ref Unsafe.Add(ref MemoryMarshal.GetArrayDataReference(storage), (nint)start);
            visit(MemoryMarshal.CreateSpan(ref first, (int)Math.Min(ChunkBytes, bytes - start)));
        }
    }

    [GeneratedRegex(@"'descr':\s*'([<>|=])([a-zA-Z])([0-9]+)'")]
    private static partial Regex TypePattern();

    [GeneratedRegex(@"'fortran_order':\s*(True|False)")]
    private static partial Regex OrderPattern();

    [GeneratedRegex(@"'shape':\s*\((?>\s*([0-9]+)L?\s*,?)*\s*\)")]
    private static partial Regex ShapePattern();

    private sealed record Header(string Code, int Width, bool Swapped, bool ColumnMajor, int[] Dimensions)
    {
        public char Kind => Code[0];

        public long ItemSize => Kind == 'U' ? 4L * Width : Width;
    }

    /// <summary>ZipArchive does not check an entry's CRC-32, and the base library has no public one.</summary>
    private sealed class CheckedReader(Stream stream, uint? expected)
    {
        private static readonly uint[] Table = [.. Enumerable.Range(0, 256).Select(value =>
            Enumerable.Range(0, 8).Aggregate((uint)value, (bits, _) => (bits >> 1) ^ ((bits & 1) * 0xEDB88320)))];

        private uint crc = uint.MaxValue;

        public long Position { get; private set; }

        public byte[] Read(int count)
        {
            byte[] bytes = new byte[count];
            Read(bytes);
            return bytes;
        }

        public void Read(Span<byte> bytes)
        {
            stream.ReadExactly(bytes);
            Position += bytes.Length;
            foreach (byte value in expected is null ? [] : bytes)
            {
                crc = Table[(byte)(crc ^ value)] ^ (crc >> 8);
            }
        }

        public void Verify()
        {
            if (expected is not null && ~crc != expected)
            {
                throw new InvalidDataException("its checksum is wrong.");
            }
        }
    }
}
