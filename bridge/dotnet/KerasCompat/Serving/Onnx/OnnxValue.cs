using static KerasCompat.OnnxApi;
using static KerasCompat.OnnxFunction;

namespace KerasCompat;

/// <summary>Makes OrtValues over .NET's memory, and copies out those that ONNX Runtime made.</summary>
internal static unsafe class OnnxValue
{
    // ONNXType.
    public const int TensorKind = 1, SequenceKind = 2;

    private const int MapValues = 1; // its keys are part 0

    // By ONNXTensorElementDataType.
    private static readonly DType?[] Types =
    [
        null, DType.Float32, DType.UInt8, DType.Int8, DType.UInt16, DType.Int16, DType.Int32, DType.Int64, DType.String, DType.Bool,
        DType.Float16, DType.Float64, DType.UInt32, DType.UInt64, null, null, DType.BFloat16,
    ];

    /// <summary>Of an OrtTensorTypeAndShapeInfo. Null if an <see cref="NDArray"/> cannot hold it.</summary>
    public static DType? TypeOf(nint info) => Get(GetTensorElementType, info) is var code && code < Types.Length ? Types[code] : null;

    /// <summary>Of an OrtTensorTypeAndShapeInfo.</summary>
    public static int[] ShapeOf(nint info)
    {
        long[] lengths = new long[Get(GetDimensionsCount, info)];
        fixed (long* first = lengths)
        {
            Call(GetDimensions, info, (nint)first, lengths.Length);
        }

        return Array.ConvertAll(lengths, length => (int)Math.Clamp(length, Shape.Unknown, int.MaxValue));
    }

    /// <summary>A tensor that borrows the data, which must stay pinned for as long as it lives.</summary>
    public static nint Over(void* data, DType dtype, ReadOnlySpan<int> shape, int size)
    {
        long* lengths = stackalloc long[shape.Length + 1]; // never null
        Widen(shape, lengths);
        return Get(CreateTensorWithDataAsOrtValue, CpuMemory, (nint)data, (nint)size * dtype.Elements.ItemSize, (nint)lengths, shape.Length, CodeOf(dtype));
    }

    public static nint FromStrings(NDArray array)
    {
        long* lengths = stackalloc long[array.Rank + 1];
        Widen(array.Layout.Dimensions, lengths);
        byte[][] texts = array.ToBytes();
        nint tensor = Get(CreateTensorAsOrtValue, Allocator, (nint)lengths, array.Rank, CodeOf(DType.String));
        for (int i = 0; i < texts.Length; i++)
        {
            texts[i].CopyTo(new Span<byte>((void*)Get(GetResizedStringTensorElementBuffer, tensor, i, texts[i].Length), texts[i].Length));
        }

        return tensor;
    }

    public static NDArray ToNDArray(nint value)
    {
        if (Get(GetValueType, value) == SequenceKind)
        {
            return StackMaps(value);
        }

        using Owned info = new(Get(GetTensorTypeAndShape, value), ReleaseTensorTypeAndShapeInfo);
        DType dtype = TypeOf(info)!;
        return dtype == DType.String
            ? NDArray.FromBytes(ReadStrings(value, Get(GetTensorShapeElementCount, info))).Reshape(ShapeOf(info))
            : NativeResult.ToNDArray(dtype, ShapeOf(info), (void*)Get(GetTensorMutableData, value));
    }

    /// <summary>Returns the number of elements.</summary>
    public static int CopyTo<T>(nint value, string name, Span<T> output)
        where T : unmanaged
    {
        if (Get(GetValueType, value) == SequenceKind)
        {
            NDArray scores = StackMaps(value);
            int size = NativeResult.Fit(name, scores.DType, scores.Size, output);
            scores.AsSpan<T>().CopyTo(output);
            return size;
        }

        using Owned info = new(Get(GetTensorTypeAndShape, value), ReleaseTensorTypeAndShapeInfo);
        int count = NativeResult.Fit(name, TypeOf(info)!, Get(GetTensorShapeElementCount, info), output);
        new ReadOnlySpan<T>((void*)Get(GetTensorMutableData, value), count).CopyTo(output);
        return count;
    }

    private static int CodeOf(DType dtype) => Array.IndexOf(Types, dtype);

    private static void Widen(ReadOnlySpan<int> shape, long* lengths)
    {
        for (int axis = 0; axis < shape.Length; axis++)
        {
            lengths[axis] = shape[axis];
        }
    }

    private static byte[][] ReadStrings(nint tensor, nint count)
    {
        byte[][] texts = new byte[count][];
        for (int i = 0; i < texts.Length; i++)
        {
            texts[i] = new byte[Get(GetStringTensorElementLength, tensor, i)];
            fixed (byte* first = texts[i])
            {
                Call(GetStringTensorElement, tensor, texts[i].Length, i, (nint)first);
            }
        }

        return texts;
    }

    /// <summary>A row for each map, with its values in the ascending order of their keys.</summary>
    private static NDArray StackMaps(nint sequence)
    {
        float[][] rows = new float[Get(GetValueCount, sequence)][];
        for (int row = 0; row < rows.Length; row++)
        {
            using Owned map = new(Get(GetValue, sequence, row, Allocator), ReleaseValue);
            using Owned values = new(Get(GetValue, map, MapValues, Allocator), ReleaseValue);
            rows[row] = ToNDArray(values).ToArray<float>();
        }

        return NDArray.From(rows);
    }
}
