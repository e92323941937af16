using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>
/// An n-dimensional array in .NET's own memory: it needs neither Python nor disposal. It is a
/// container; arithmetic belongs to <see cref="Tensor"/>, to which it converts.
/// </summary>
public sealed partial class NDArray
{
    internal NDArray(DType dtype, Array storage, Layout layout) => (DType, Storage, Layout) = (dtype, storage, layout);

    /// <summary>The type of the elements.</summary>
    public DType DType { get; }

    /// <summary>The length of each axis.</summary>
    public Shape Shape => field ??= new(Layout.Dimensions);

    /// <summary>The number of axes.</summary>
    public int Rank => Layout.Rank;

    /// <summary>The number of elements.</summary>
    public int Size => Layout.Size;

    internal Array Storage { get; }

    internal Layout Layout { get; }

    /// <summary>A copy of the values, in row-major order. One length may be -1; no shape means one axis.</summary>
    /// <param name="values">The elements.</param>
    /// <param name="shape">The length of each axis.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">The shape holds another number of elements, or an NDArray cannot hold this type.</exception>
    public static NDArray From<T>(T[] values, params ReadOnlySpan<int> shape)
    {
        ArgumentNullException.ThrowIfNull(values);
        return From(new ReadOnlySpan<T>(values), shape);
    }

    /// <inheritdoc cref="From{T}(T[], ReadOnlySpan{int})"/>
    public static NDArray From<T>(ReadOnlySpan<T> values, params ReadOnlySpan<int> shape) =>
        Over(DType.Of<T>(), values.ToArray(), shape.IsEmpty ? [values.Length] : Layout.Fit(shape, values.Length));

    /// <summary>A copy of the values, in row-major order.</summary>
    /// <param name="values">The elements.</param>
    /// <param name="shape">The length of each axis.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">The shape holds another number of elements, or an NDArray cannot hold this type.</exception>
    public static NDArray From<T>(ReadOnlySpan<T> values, Shape shape) =>
        Over(DType.Of<T>(), values.ToArray(), Layout.Fit(shape.ToArray(), values.Length));

    /// <summary>A copy of a jagged array whose rows are equally long.</summary>
    /// <param name="rows">The rows.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">The rows differ in length.</exception>
    public static NDArray From<T>(T[][] rows) => Stack(DType.Of<T>(), rows, row => From(row), 2);

    /// <inheritdoc cref="From{T}(T[][])"/>
    public static NDArray From<T>(T[][][] rows) => Stack(DType.Of<T>(), rows, From, 3);

    /// <summary>A copy of a rectangular array of any rank, such as <c>float[,]</c>.</summary>
    /// <param name="rectangular">The elements, whose shape and type the result takes.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">An NDArray cannot hold this type.</exception>
    /// <example><code>
    /// NDArray matrix = NDArray.From(new float[,] { { 1, 2, 3 }, { 4, 5, 6 } });
    /// float[] column = matrix[.., 1].ToArray&lt;float>();
    /// Console.WriteLine($"{matrix.Shape} {column.Sum()}");
    /// </code></example>
    public static NDArray From(Array rectangular)
    {
        ArgumentNullException.ThrowIfNull(rectangular);
        DType dtype = DType.Of(rectangular.GetType().GetElementType()!);
        Array storage = dtype.Elements.Allocate(rectangular.Length);
        CopyFlat(dtype, rectangular, storage);
        return Over(dtype, storage, [.. Enumerable.Range(0, rectangular.Rank).Select(rectangular.GetLength)]);
    }

    /// <summary>A vector of dtype string, with an element for each run of bytes, such as an encoded image or a serialized Example.</summary>
    /// <param name="strings">The bytes of each element.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">An element is null.</exception>
    public static NDArray FromBytes(params IEnumerable<byte[]> strings) =>
        From([.. strings.Select(bytes => BinaryText.FromBytes(bytes ?? throw new ArgumentException("An NDArray holds no null strings.")))]);

    /// <summary>An array with no axes and one element.</summary>
    /// <param name="value">The element, whose type the array takes.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">An NDArray cannot hold this type.</exception>
    public static NDArray Scalar<T>(T value) => Over(DType.Of<T>(), new[] { value }, []);

    /// <summary>Zeros, float32 unless told otherwise. Strings are empty and bools false.</summary>
    /// <param name="shape">The length of each axis.</param>
    /// <param name="dtype">The type of the elements.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">A length is unknown, or the array would be too large.</exception>
    public static NDArray Zeros(Shape shape, DType? dtype = null)
    {
        dtype ??= DType.Float32;
        Layout layout = Layout.RowMajor(shape.ToArray());
        return new(dtype, dtype.Elements.Allocate(layout.Size), layout);
    }

    /// <summary>An array of one value.</summary>
    /// <param name="shape">The length of each axis.</param>
    /// <param name="value">Every element, whose type the array takes.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">A length is unknown, or an NDArray cannot hold this type.</exception>
    public static NDArray Full<T>(Shape shape, T value)
    {
        NDArray array = Zeros(shape, DType.Of<T>());
        array.CopyFrom(Scalar(value));
        return array;
    }

    /// <summary>A copy of the elements, in row-major order. <typeparamref name="T"/> must be their type: see <see cref="Cast"/>.</summary>
    /// <returns>All the elements.</returns>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public T[] ToArray<T>()
    {
        Require<T>();
        return (T[])Copy().Storage;
    }

    /// <summary>The bytes of each string, in row-major order: text as UTF-8, and anything else as it came.</summary>
    /// <returns>One run of bytes for each element.</returns>
    /// <exception cref="InvalidCastException">The array does not hold strings.</exception>
    public byte[][] ToBytes() =>
        DType == DType.String
            ? Array.ConvertAll((string[])Flat(), BinaryText.ToBytes)
            : throw new InvalidCastException($"The array holds {DType}, not strings. For its numbers, call ToArray.");

    /// <summary>A copy of a matrix as a rectangular array.</summary>
    /// <returns>The elements, in the same shape.</returns>
    /// <exception cref="InvalidOperationException">The array has another number of axes.</exception>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public T[,] ToArray2D<T>() => (T[,])ToRectangular<T>(2);

    /// <summary>A copy of an array of three axes as a rectangular array.</summary>
    /// <returns>The elements, in the same shape.</returns>
    /// <exception cref="InvalidOperationException">The array has another number of axes.</exception>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public T[,,] ToArray3D<T>() => (T[,,])ToRectangular<T>(3);

    /// <summary>A copy of an array of four axes as a rectangular array.</summary>
    /// <returns>The elements, in the same shape.</returns>
    /// <exception cref="InvalidOperationException">The array has another number of axes.</exception>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public T[,,,] ToArray4D<T>() => (T[,,,])ToRectangular<T>(4);

    /// <summary>A copy of a matrix as an array of rows.</summary>
    /// <returns>The elements, in the same shape.</returns>
    /// <exception cref="InvalidOperationException">The array has another number of axes.</exception>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public T[][] ToJagged<T>()
    {
        Require<T>(2);
        return [.. Enumerable.Range(0, Shape[0]).Select(row => this[row].ToArray<T>())];
    }

    /// <summary>
    /// The value of an array with one element: <c>array[1, 2].Item&lt;float&gt;()</c>. An integer can be read as any
    /// integer type that holds it, and a float32 as a double.
    /// </summary>
    /// <returns>The element.</returns>
    /// <exception cref="InvalidOperationException">There is not exactly one element.</exception>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    /// <exception cref="OverflowException">The integer does not fit the type.</exception>
    public T Item<T>()
    {
        if (Size != 1)
        {
            throw new InvalidOperationException($"Expected one element, but the shape is {Shape}.");
        }

        Type stored = Storage.GetType().GetElementType()!;
        bool converts = (IsInteger(stored) && IsInteger(typeof(T))) || (DType == DType.Float32 && typeof(T) == typeof(double));
        return converts && stored != typeof(T)
            ? (T)Convert.ChangeType(Storage.GetValue(Layout.Offset)!, typeof(T), System.Globalization.CultureInfo.InvariantCulture)
            : AsSpan<T>()[0];

        static bool IsInteger(Type type) => type.IsPrimitive && Type.GetTypeCode(type) is >= TypeCode.SByte and <= TypeCode.UInt64;
    }

    /// <summary>The array's own memory, to read or write. A view with gaps has none: <see cref="Copy"/> it first.</summary>
    /// <returns>The elements, in row-major order.</returns>
    /// <exception cref="InvalidOperationException">The elements are not adjacent in memory.</exception>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public Span<T> AsSpan<T>()
    {
        Require<T>();
        return Layout.IsContiguous
            ? ((T[])Storage).AsSpan(Layout.Offset, Size)
            : throw new InvalidOperationException("This view's elements are not adjacent in memory. Call Copy() first.");
    }

    /// <summary>A copy with its own memory, in row-major order.</summary>
    /// <returns>A new array.</returns>
    public NDArray Copy()
    {
        NDArray copy = Zeros(Shape, DType);
        DType.Elements.Copy(Storage, Layout, copy.Storage, copy.Layout);
        return copy;
    }

    /// <summary>A copy in another type, converted as a C# cast would: floats are truncated, and integers wrap.</summary>
    /// <param name="dtype">The new type of the elements.</param>
    /// <returns>A new array.</returns>
    /// <exception cref="ArgumentException">An NDArray cannot hold that type.</exception>
    public NDArray Cast(DType dtype) =>
        dtype == DType ? Copy() : new(dtype, DType.Elements.CastTo(dtype.Elements, Flat()), Layout.RowMajor(Layout.Dimensions));

    /// <summary>The int64 position of the first largest element along an axis, or in the whole array if none is given.</summary>
    /// <param name="axis">The axis to search along. A negative one counts from the end.</param>
    /// <returns>The positions, in the shape of the other axes.</returns>
    /// <exception cref="InvalidOperationException">The axis is empty.</exception>
    public NDArray ArgMax(int? axis = null)
    {
        int last = axis is null ? 0 : Layout.Axis(axis.Value);
        NDArray rows = axis is null ? Reshape(Size) : Transpose([.. Enumerable.Range(0, Rank).Where(other => other != last), last]);
        return rows.Shape[^1] > 0
            ? Over(DType.Int64, DType.Elements.ArgMax(rows.Flat(), rows.Shape[^1]), rows.Layout.Dimensions[..^1])
            : throw new InvalidOperationException($"An empty axis has no largest element. The shape is {Shape}.");
    }

    /// <summary>The elements in row-major order, for reading: the storage itself where it is just that.</summary>
    internal Array Flat() => Layout.IsContiguous && Storage.Length == Size ? Storage : Copy().Storage;

    /// <summary>The memory of a contiguous array of anything but strings.</summary>
    internal ref byte FirstByte() =>
        ref Unsafe.Add(ref MemoryMarshal.GetArrayDataReference(Storage), (nint)Layout.Offset * DType.Elements.ItemSize);

    private static NDArray Over(DType dtype, Array storage, int[] dimensions) =>
        storage is string[] texts && Array.IndexOf(texts, null) is >= 0 and int position
            ? throw new ArgumentException($"An NDArray holds no null strings. Element {position} is null.")
            : new(dtype, storage, Layout.RowMajor(dimensions));

    private static NDArray Stack<TRow>(DType dtype, TRow[] rows, Func<TRow, NDArray> convert, int rank)
    {
        ArgumentNullException.ThrowIfNull(rows);
        int[] rowShape = rows.Length == 0 ? new int[rank - 1] : convert(rows[0]).Layout.Dimensions;
        NDArray stacked = Zeros(new Shape([rows.Length, .. rowShape]), dtype);
        for (int i = 0; i < rows.Length; i++)
        {
            NDArray row = convert(rows[i]);
            stacked[i] = row.Shape == rowShape
                ? row
                : throw new ArgumentException($"Row {i} has shape {row.Shape}, but row 0 has {Layout.Describe(rowShape)}.");
        }

        return stacked;
    }

    /// <summary>Copies between arrays of any ranks, which .NET lays out alike.</summary>
    private static unsafe void CopyFlat(DType dtype, Array source, Array target)
    {
        ref byte from = ref MemoryMarshal.GetArrayDataReference(source), to = ref MemoryMarshal.GetArrayDataReference(target);
        if (dtype == DType.String)
        {
            MemoryMarshal.CreateSpan(ref Unsafe.As<byte, string>(ref from), source.Length)
                .CopyTo(MemoryMarshal.CreateSpan(ref Unsafe.As<byte, string>(ref to), target.Length));
            return;
        }

        fixed (byte* input = &from, output = &to)
        {
            NativeMemory.Copy(input, output, (nuint)source.Length * (nuint)dtype.Elements.ItemSize);
        }
    }

    private Array ToRectangular<T>(int rank)
    {
        Require<T>(rank);
        Array rectangular = Array.CreateInstance(typeof(T), Layout.Dimensions);
        CopyFlat(DType, Flat(), rectangular);
        return rectangular;
    }

    private void Require<T>(int? rank = null)
    {
        if (typeof(T) != DType.Elements.Type)
        {
            throw new InvalidCastException($"The array holds {DType}, not {DType.Of<T>()}. To convert it, call Cast(\"{DType.Of<T>()}\") first.");
        }

        if (rank is not null && rank != Rank)
        {
            throw new InvalidOperationException($"Expected {rank} axes, but the shape is {Shape}.");
        }
    }
}
