using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Copies values into and out of TF_Tensors. TensorFlow needs an alignment that .NET's arrays lack.</summary>
internal static unsafe class TensorFlowTensor
{
    private const int StringCode = 7, Complex64Code = 8, BFloat16Code = 14;
    private const int ReferenceOffset = 100; // added to the type of a variable of TensorFlow 1
    private const int StringBytes = 24; // sizeof(TF_TString)

    // By TF_DataType.
    private static readonly DType?[] Types =
    [
        null, DType.Float32, DType.Float64, DType.Int32, DType.UInt8, DType.Int16, DType.Int8, DType.String, DType.Complex64, DType.Int64,
        DType.Bool, null, null, null, DType.BFloat16, null, null, DType.UInt16, DType.Complex128, DType.Float16, null, null, DType.UInt32, DType.UInt64,
    ];

    public static DType? TypeOf(long code) => code >= 0 ? Types.ElementAtOrDefault((int)(code % ReferenceOffset)) : null;

    public static int CodeOf(DType dtype) => Array.IndexOf(Types, dtype);

    /// <summary>Whether an <see cref="NDArray"/> holds this type in the same bytes.</summary>
    public static bool IsPlain(long code) => TypeOf(code) is not null && code is not (StringCode or Complex64Code or BFloat16Code);

    /// <summary>The memory of a contiguous array of a plain type.</summary>
    public static Span<byte> BytesOf(NDArray array) => MemoryMarshal.CreateSpan(ref array.FirstByte(), checked(array.Size * array.DType.Elements.ItemSize));

    public static nint From<T>(ReadOnlySpan<T> values, ReadOnlySpan<int> shape)
        where T : unmanaged
    {
        nint tensor = Allocate(DType.Of<T>(), shape, (nuint)values.Length * (nuint)sizeof(T));
        values.CopyTo(new(TensorFlowApi.TensorData(tensor), values.Length));
        return tensor;
    }

    public static nint From(NDArray array)
    {
        if (array.DType == DType.String)
        {
            return FromStrings(array.ToBytes(), array.Layout.Dimensions);
        }

        nuint bytes = (nuint)array.Size * (nuint)array.DType.Elements.ItemSize;
        fixed (byte* first = &(array.Layout.IsContiguous ? array : array.Copy()).FirstByte())
        {
            nint tensor = Allocate(array.DType, array.Layout.Dimensions, bytes);
            NativeMemory.Copy(first, TensorFlowApi.TensorData(tensor), bytes);
            return tensor;
        }
    }

    /// <summary>Frees what <see cref="From(NDArray)"/> made. The tensor does not own the text of its strings.</summary>
    public static void DeleteInput(nint tensor)
    {
        for (long i = tensor != 0 && TensorFlowApi.TensorType(tensor) == StringCode ? TensorFlowApi.ElementCount(tensor) : 0; i > 0; i--)
        {
            TensorFlowApi.StringFree(TensorFlowApi.TensorData(tensor) + ((i - 1) * StringBytes));
        }

        TensorFlowApi.DeleteTensor(tensor);
    }

    public static NDArray ToNDArray(nint tensor)
    {
        int[] shape = new int[TensorFlowApi.Rank(tensor)];
        for (int axis = 0; axis < shape.Length; axis++)
        {
            shape[axis] = checked((int)TensorFlowApi.Dimension(tensor, axis));
        }

        DType dtype = TypeOfResult(tensor);
        byte* data = TensorFlowApi.TensorData(tensor);
        if (dtype != DType.String)
        {
            return NativeResult.ToNDArray(dtype, shape, data);
        }

        NDArray array = NDArray.Zeros(shape, dtype);
        foreach (ref string text in array.AsSpan<string>())
        {
            text = BinaryText.FromBytes(new(TensorFlowApi.StringData(data), checked((int)TensorFlowApi.StringLength(data))));
            data += StringBytes;
        }

        return array;
    }

    /// <summary>Returns the number of elements.</summary>
    public static int CopyTo<T>(nint tensor, string name, Span<T> output)
        where T : unmanaged
    {
        int count = NativeResult.Fit(name, TypeOfResult(tensor), TensorFlowApi.ElementCount(tensor), output);
        new ReadOnlySpan<T>(TensorFlowApi.TensorData(tensor), count).CopyTo(output);
        return count;
    }

    private static DType TypeOfResult(nint tensor) =>
        TypeOf(TensorFlowApi.TensorType(tensor))
            ?? throw new KerasException($"The model gave a tensor of TensorFlow's type {TensorFlowApi.TensorType(tensor)}, which an NDArray cannot hold.");

    private static nint FromStrings(byte[][] texts, int[] shape)
    {
        nint tensor = Allocate(DType.String, shape, (nuint)texts.Length * StringBytes);
        byte* text = TensorFlowApi.TensorData(tensor);
        foreach (byte[] bytes in texts)
        {
            TensorFlowApi.StringInit(text);
            TensorFlowApi.StringCopy(text, bytes, (nuint)bytes.Length);
            text += StringBytes;
        }

        return tensor;
    }

    private static nint Allocate(DType dtype, ReadOnlySpan<int> shape, nuint bytes)
    {
        Span<long> dimensions = stackalloc long[shape.Length];
        for (int axis = 0; axis < shape.Length; axis++)
        {
            dimensions[axis] = shape[axis];
        }

        nint tensor = TensorFlowApi.AllocateTensor(CodeOf(dtype), dimensions, shape.Length, bytes);
        if (tensor == 0 || (bytes > 0 && TensorFlowApi.TensorData(tensor) is null))
        {
            TensorFlowApi.DeleteTensor(tensor);
            throw new InsufficientMemoryException($"TensorFlow cannot allocate {bytes} bytes for an input.");
        }

        return tensor;
    }
}
