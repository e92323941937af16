using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>One integer or several: <c>3</c>, <c>(3, 5)</c> or <c>[1, 2]</c>.</summary>
[CollectionBuilder(typeof(Ints), nameof(Create))]
public sealed class Ints : OneOrMany<int>
{
    private Ints(object? value)
        : base(value)
    {
    }

    /// <summary>Python's <c>None</c>, for where it differs from leaving the argument out.</summary>
    public static Ints None { get; } = new(null);

    /// <summary>One value.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Ints(int value) => new(value);

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Ints(int[] value) => Create(value);

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Ints((int, int) value) => [value.Item1, value.Item2];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Ints((int, int, int) value) => [value.Item1, value.Item2, value.Item3];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Ints((int, int, int, int) value) => [value.Item1, value.Item2, value.Item3, value.Item4];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Ints((int, int, int, int, int) value) => [value.Item1, value.Item2, value.Item3, value.Item4, value.Item5];

    /// <summary>Several values.</summary>
    /// <param name="values">What Keras receives, in order.</param>
    /// <returns>The argument.</returns>
    public static Ints Create(ReadOnlySpan<int> values) => new(new AsTuple(values.ToArray()));
}

/// <summary>One number or several: <c>0.2</c>, <c>(-0.1, 0.3)</c> or <c>[0.25, 0.5]</c>.</summary>
[CollectionBuilder(typeof(Floats), nameof(Create))]
public sealed class Floats : OneOrMany<double>
{
    private Floats(object? value)
        : base(value)
    {
    }

    /// <summary>Python's <c>None</c>, for where it differs from leaving the argument out.</summary>
    public static Floats None { get; } = new(null);

    /// <summary>One value.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Floats(double value) => new(value);

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Floats(double[] value) => Create(value);

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Floats(float[] value) => [.. value];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Floats((double, double) value) => [value.Item1, value.Item2];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Floats((double, double, double) value) => [value.Item1, value.Item2, value.Item3];

    /// <summary>Several values.</summary>
    /// <param name="values">What Keras receives, in order.</param>
    /// <returns>The argument.</returns>
    public static Floats Create(ReadOnlySpan<double> values) => new(values.ToArray());
}

/// <summary>Lengths or positions for an op: <c>(2, 3)</c>, a <see cref="Shape"/>, or <c>[batch, -1]</c> with tensors from <c>Ops.Shape</c>.</summary>
[CollectionBuilder(typeof(Dims), nameof(Create))]
public sealed class Dims : OneOrMany<Tensor>
{
    private Dims(object? value)
        : base(value)
    {
    }

    /// <summary>One value.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims(int value) => [value];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims(int[] value) => [.. value];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims(Tensor[] value) => Create(value);

    /// <summary>A shape, with -1 for an unknown length.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims(Shape value) => value.ToArray();

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims((int, int) value) => [value.Item1, value.Item2];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims((int, int, int) value) => [value.Item1, value.Item2, value.Item3];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims((int, int, int, int) value) => [value.Item1, value.Item2, value.Item3, value.Item4];

    /// <summary>Several values.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Dims((int, int, int, int, int) value) => [value.Item1, value.Item2, value.Item3, value.Item4, value.Item5];

    /// <summary>Several values.</summary>
    /// <param name="values">What Keras receives, in order.</param>
    /// <returns>The argument.</returns>
    public static Dims Create(ReadOnlySpan<Tensor> values) => new(new AsTuple(values.ToArray()));
}

/// <summary>Amounts at the ends of axes: <c>1</c>, <c>(1, 2)</c>, <c>((1, 0), (2, 2))</c> or <c>[(0, 0), (1, 1)]</c>.</summary>
[CollectionBuilder(typeof(Paddings), nameof(Create))]
public sealed class Paddings : OneOrMany<Ints>
{
    private Paddings(object? value)
        : base(value)
    {
    }

    /// <summary>The same amount everywhere.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Paddings(int value) => new(value);

    /// <summary>An amount for each axis, or for each end of one axis.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Paddings((int, int) value) => [value.Item1, value.Item2];

    /// <summary>An amount for each axis, or for each end of one axis.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Paddings((int, int, int) value) => [value.Item1, value.Item2, value.Item3];

    /// <summary>An amount for each end of each axis.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Paddings(((int, int), (int, int)) value) => [value.Item1, value.Item2];

    /// <summary>An amount for each end of each axis.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator Paddings(((int, int), (int, int), (int, int)) value) => [value.Item1, value.Item2, value.Item3];

    /// <summary>Several values.</summary>
    /// <param name="values">What Keras receives, in order.</param>
    /// <returns>The argument.</returns>
    public static Paddings Create(ReadOnlySpan<Ints> values) => new(new AsTuple(values.ToArray()));
}
