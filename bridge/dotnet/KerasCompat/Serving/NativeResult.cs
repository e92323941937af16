using System.Numerics;
using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Copies the numbers that an engine has computed into .NET's memory.</summary>
internal static unsafe class NativeResult
{
    /// <summary>The type in which an <see cref="NDArray"/> receives this one.</summary>
    public static DType HeldAs(DType dtype) => dtype == DType.BFloat16 ? DType.Float32 : dtype == DType.Complex64 ? DType.Complex128 : dtype;

    public static NDArray ToNDArray(DType dtype, int[] shape, void* data)
    {
        NDArray array = NDArray.Zeros(shape, HeldAs(dtype));
        if (dtype == DType.BFloat16)
        {
            Span<float> numbers = array.AsSpan<float>();
            for (int i = 0; i < numbers.Length; i++)
            {
                numbers[i] = BitConverter.Int32BitsToSingle(((ushort*)data)[i] << 16);
            }
        }
        else if (dtype == DType.Complex64)
        {
            Span<Complex> numbers = array.AsSpan<Complex>();
            for (int i = 0; i < numbers.Length; i++)
            {
                numbers[i] = new(((float*)data)[2L * i], ((float*)data)[(2L * i) + 1]);
            }
        }
        else
        {
            fixed (byte* first = &array.FirstByte())
            {
                NativeMemory.Copy(data, first, (nuint)array.Size * (nuint)dtype.Elements.ItemSize);
            }
        }

        return array;
    }

    /// <summary>The number of elements of a result, if the caller's span can take them.</summary>
    public static int Fit<T>(string name, DType dtype, long count, Span<T> room) =>
        dtype == DType.Of<T>() && count <= room.Length
            ? (int)count
            : throw new ArgumentException($"The output \"{name}\" is {count} elements of {dtype}. Received: room for {room.Length} of {DType.Of<T>()}.");
}
