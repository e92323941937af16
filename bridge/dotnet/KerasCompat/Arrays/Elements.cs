using System.Globalization;
using System.Numerics;
using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>What an <see cref="NDArray"/> does with elements of one type. Arrays here are flat.</summary>
internal abstract class Elements
{
    public abstract Type Type { get; }

    public abstract int ItemSize { get; }

    public virtual bool IsFloating => false;

    public abstract Array Allocate(int length);

    public abstract void Copy(Array source, Layout from, Array target, Layout to);

    public abstract bool AllEqual(Array left, Array right);

    public abstract bool Matches(Array data, int index, object scalar);

    public abstract string Format(Array data, int index);

    public virtual Array CastTo(Elements target, Array data) => throw NoCast(target.Type);

    public virtual Array CastFrom<TSource>(TSource[] data)
        where TSource : INumberBase<TSource> => throw NoCast(typeof(TSource));

    public virtual long[] ArgMax(Array data, int rowLength) =>
        throw new InvalidOperationException($"Elements of type {Type.Name} have no order.");

    private InvalidCastException NoCast(Type other) => new($"There is no cast between {Type.Name} and {other.Name}.");
}

internal abstract class Elements<T> : Elements
    where T : IEquatable<T>
{
    public override Type Type => typeof(T);

    public override int ItemSize => Unsafe.SizeOf<T>();

    public override Array Allocate(int length) => new T[length];

    public override void Copy(Array source, Layout from, Array target, Layout to)
    {
        T[] input = (T[])source, output = (T[])target;
        if (from.IsContiguous && to.IsContiguous)
        {
            input.AsSpan(from.Offset, from.Size).CopyTo(output.AsSpan(to.Offset));
            return;
        }

        int length = from.Dimensions[^1], read = from.Strides[^1], write = to.Strides[^1];
        foreach ((int inputRow, int outputRow) in from.RowStarts().Zip(to.RowStarts()))
        {
            for (int i = 0; i < length; i++)
            {
                output[outputRow + (i * write)] = input[inputRow + (i * read)];
            }
        }
    }

    // Equals, unlike ==, holds NaN equal to NaN. Both hold 0.0 equal to -0.0.
    public override bool AllEqual(Array left, Array right) => ((T[])left).AsSpan().SequenceEqual((T[])right);

    public override bool Matches(Array data, int index, object scalar) => scalar is T value && ((T[])data)[index].Equals(value);

    public override string Format(Array data, int index) => Convert.ToString(((T[])data)[index], CultureInfo.InvariantCulture)!;
}

internal sealed class RealElements<T> : Elements<T>
    where T : INumber<T>
{
    public override bool IsFloating => typeof(T) == typeof(Half) || typeof(T) == typeof(float) || typeof(T) == typeof(double);

    public override Array CastTo(Elements target, Array data) => target.CastFrom((T[])data);

    public override Array CastFrom<TSource>(TSource[] data) => Array.ConvertAll(data, T.CreateTruncating);

    public override bool Matches(Array data, int index, object scalar) => Matches(((T[])data)[index], scalar);

    public override long[] ArgMax(Array data, int rowLength)
    {
        long[] positions = new long[data.Length / rowLength];
        for (int row = 0; row < positions.Length; row++)
        {
            ReadOnlySpan<T> values = ((T[])data).AsSpan(row * rowLength, rowLength);
            int best = 0;
            // As in NumPy, the first NaN wins.
            for (int i = 1; i < rowLength && !T.IsNaN(values[best]); i++)
            {
                best = values[i] > values[best] || T.IsNaN(values[i]) ? i : best;
            }

            positions[row] = best;
        }

        return positions;
    }

    public override string Format(Array data, int index)
    {
        T value = ((T[])data)[index];
        string text = base.Format(data, index).Replace('E', 'e');
        return T.IsNaN(value) ? "nan"
            : T.IsInfinity(value) ? (T.IsNegative(value) ? "-inf" : "inf")
            : IsFloating && !text.Contains('.') && !text.Contains('e') ? text + "."
            : text;
    }

    public bool Matches(T element, object scalar) => scalar switch
    {
        sbyte or short or int or long => Matches(element, Convert.ToInt64(scalar, null)),
        byte or ushort or uint or ulong => Matches(element, Convert.ToUInt64(scalar, null)),
        nint number => Matches(element, (long)number),
        nuint number => Matches(element, (ulong)number),
        Half number => Matches(element, (double)number),
        float number => Matches(element, (double)number),
        double number => Matches(element, number),
        decimal number => Matches(element, number),
        Int128 number => Matches(element, number),
        UInt128 number => Matches(element, number),
        BigInteger number => Matches(element, number),
        Complex number => number.Imaginary == 0 && Matches(element, number.Real),
        _ => false,
    };

    private bool Matches<TNumber>(T element, TNumber number)
        where TNumber : struct, INumber<TNumber>
    {
        if (!IsFloating)
        {
            return TNumber.IsInteger(number) && BigInteger.CreateChecked(number) == BigInteger.CreateChecked(element);
        }

        T rounded = T.CreateTruncating(number);
        return rounded.Equals(element) && T.IsInfinity(rounded) == TNumber.IsInfinity(number);
    }
}

internal sealed class ComplexElements : Elements<Complex>
{
    private static readonly RealElements<double> Part = new();

    public override Array CastTo(Elements target, Array data) =>
        target.CastFrom(Array.ConvertAll((Complex[])data, value => target is BoolElements ? value.Magnitude : value.Real));

    public override Array CastFrom<TSource>(TSource[] data) => Array.ConvertAll(data, value => (Complex)double.CreateTruncating(value));

    public override bool Matches(Array data, int index, object scalar)
    {
        Complex element = ((Complex[])data)[index];
        return scalar is Complex number ? element.Equals(number) : element.Imaginary == 0 && Part.Matches(element.Real, scalar);
    }

    public override string Format(Array data, int index)
    {
        Complex value = ((Complex[])data)[index];
        double[] parts = [value.Real, Math.Abs(value.Imaginary)];
        return $"{Part.Format(parts, 0)}{(value.Imaginary < 0 ? '-' : '+')}{Part.Format(parts, 1)}j";
    }
}

internal sealed class BoolElements : Elements<bool>
{
    public override Array CastTo(Elements target, Array data) => target.CastFrom(AsBytes(data));

    public override Array CastFrom<TSource>(TSource[] data) => Array.ConvertAll(data, value => !TSource.IsZero(value));

    public override long[] ArgMax(Array data, int rowLength) => DType.UInt8.Elements.ArgMax(AsBytes(data), rowLength);

    private static byte[] AsBytes(Array data) => Array.ConvertAll((bool[])data, value => value ? (byte)1 : (byte)0);
}

internal sealed class StringElements : Elements<string>
{
    public override Array Allocate(int length) => Enumerable.Repeat("", length).ToArray();

    public override string Format(Array data, int index)
    {
        string text = ((string[])data)[index];
        return BinaryText.IsBinary(text) ? BinaryText.Literal(text) : $"'{text.Replace("\n", "\\n")}'";
    }
}
