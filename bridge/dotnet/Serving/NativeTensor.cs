using System.Numerics;
using System.Runtime.InteropServices;
using System.Text;

namespace KerasCompat;

/// <summary>Copies values into and out of TF_Tensors. TensorFlow needs an alignment that .NET's arrays lack.</summary>
internal static unsafe class NativeTensor
{
    private const int StringCode = 7, Complex64Code = 8, BFloat16Code = 14;
    private const int StringBytes = 24; // sizeof(TF_TString)

    // By TF_DataType.
    private static readonly DType?[] Types =
    [
        null, DType.Float32, DType.Float64, DType.Int32, DType.UInt8, DType.Int16, DType.Int8, DType.String, DType.Complex64, DType.Int64,
        DType.Bool, null, null, null, DType.BFloat16, null, null, DType.UInt16, DType.Complex128, DType.Float16, null, null, DType.UInt32, DType.UInt64,
    ];

    public static DType? TypeOf(long code) => code >= 0 && code < Types.Length ? Types[code] : null;

    public static int CodeOf(DType dtype) => Array.IndexOf(Types, dtype);

    /// <summary>The type in which an <see cref="NDArray"/> receives this one.</summary>
    public static DType HeldAs(DType dtype) => dtype == DType.BFloat16 ? DType.Float32 : dtype == DType.Complex64 ? DType.Complex128 : dtype;

    /// <summary>Whether an <see cref="NDArray"/> holds this type in the same bytes.</summary>
    public static bool IsPlain(long code) => TypeOf(code) is not null && code is not (StringCode or Complex64Code or BFloat16Code);

    /// <summary>The memory of a contiguous array of a plain type.</summary>
    public static Span<byte> BytesOf(NDArray array) => MemoryMarshal.CreateSpan(ref array.FirstByte(), checked(array.Size * array.DType.Elements.ItemSize));

    public static nint From<T>(ReadOnlySpan<T> values, ReadOnlySpan<int> shape)
        where T : unmanaged
    {
        nint tensor = Allocate(DType.Of<T>(), shape, (nuint)values.Length * (nuint)sizeof(T));
        values.CopyTo(new(Native.TensorData(tensor), values.Length));
        return tensor;
    }

    public static nint From(NDArray array)
    {
        if (array.DType == DType.String)
        {
            return FromStrings((string[])array.Flat(), array.Layout.Dimensions);
        }

        nuint bytes = (nuint)array.Size * (nuint)array.DType.Elements.ItemSize;
        fixed (byte* first = &(array.Layout.IsContiguous ? array : array.Copy()).FirstByte())
        {
            nint tensor = Allocate(array.DType, array.Layout.Dimensions, bytes);
            NativeMemory.Copy(first, Native.TensorData(tensor), bytes);
            return tensor;
        }
    }

    /// <summary>Frees what <see cref="From(NDArray)"/> made. The tensor does not own the text of its strings.</summary>
    public static void DeleteInput(nint tensor)
    {
        for (long i = tensor != 0 && Native.TensorType(tensor) == StringCode ? Native.ElementCount(tensor) : 0; i > 0; i--)
        {
            Native.StringFree(Native.TensorData(tensor) + ((i - 1) * StringBytes));
        }

        Native.DeleteTensor(tensor);
    }

    public static NDArray ToNDArray(nint tensor)
    {
        int code = Native.TensorType(tensor);
        int[] dimensions = new int[Native.Rank(tensor)];
        for (int axis = 0; axis < dimensions.Length; axis++)
        {
            dimensions[axis] = checked((int)Native.Dimension(tensor, axis));
        }

        DType dtype = HeldAs(TypeOf(code) ?? throw new KerasException($"The model gave a tensor of TensorFlow's type {code}, which an NDArray cannot hold."));
        NDArray array = NDArray.Zeros(dimensions, dtype);
        byte* data = Native.TensorData(tensor);
        if (IsPlain(code))
        {
            fixed (byte* first = &array.FirstByte())
            {
                NativeMemory.Copy(data, first, (nuint)array.Size * (nuint)dtype.Elements.ItemSize);
            }

            return array;
        }

        for (long i = 0; i < array.Size; i++)
        {
            switch (array.Storage)
            {
                case float[] numbers:
                    numbers[i] = BitConverter.Int32BitsToSingle(((ushort*)data)[i] << 16);
                    break;
                case Complex[] numbers:
                    numbers[i] = new(((float*)data)[2 * i], ((float*)data)[(2 * i) + 1]);
                    break;
                case string[] texts:
                    byte* text = data + (i * StringBytes);
                    texts[i] = Encoding.UTF8.GetString(Native.StringData(text), checked((int)Native.StringLength(text)));
                    break;
            }
        }

        return array;
    }

    private static nint FromStrings(string[] texts, int[] shape)
    {
        byte[][] encoded = Array.ConvertAll(texts, Encoding.UTF8.GetBytes);
        nint tensor = Allocate(DType.String, shape, (nuint)texts.Length * StringBytes);
        byte* text = Native.TensorData(tensor);
        foreach (byte[] bytes in encoded)
        {
            Native.StringInit(text);
            Native.StringCopy(text, bytes, (nuint)bytes.Length);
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

        nint tensor = Native.AllocateTensor(CodeOf(dtype), dimensions, shape.Length, bytes);
        if (tensor == 0 || (bytes > 0 && Native.TensorData(tensor) is null))
        {
            Native.DeleteTensor(tensor);
            throw new InsufficientMemoryException($"TensorFlow cannot allocate {bytes} bytes for an input.");
        }

        return tensor;
    }
}
