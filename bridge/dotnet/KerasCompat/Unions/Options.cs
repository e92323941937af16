using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>A string for which null means Python's <c>None</c>, and so differs from leaving the argument out.</summary>
public readonly struct OptionalString : IArgument
{
    private readonly string? text;

    private OptionalString(string? text) => (this.text, IsGiven) = (text, true);

    object? IArgument.Value => text;

    internal bool IsGiven { get; }

    /// <summary>The string, or <c>None</c> for null.</summary>
    /// <param name="text">The string, or null.</param>
    public static implicit operator OptionalString(string? text) => new(text);
}

/// <summary>An integer or a word, such as <c>100</c> or <c>"epoch"</c>.</summary>
public sealed class IntOrString : IArgument
{
    private readonly object value;

    private IntOrString(object value) => this.value = value;

    object? IArgument.Value => value;

    /// <summary>The integer.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator IntOrString(int value) => new(value);

    /// <summary>The word.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator IntOrString(string value) => new(value);
}

/// <summary>A layer's precision: a dtype, <c>"mixed_float16"</c> or <c>"mixed_bfloat16"</c>.</summary>
public sealed class DTypePolicy : IArgument
{
    private readonly string name;

    private DTypePolicy(string name) => this.name = name;

    object? IArgument.Value => name;

    /// <summary>The policy of this name.</summary>
    /// <param name="name">Such as <c>"mixed_bfloat16"</c>.</param>
    public static implicit operator DTypePolicy(string name) => new(name);

    /// <summary>This dtype throughout.</summary>
    /// <param name="dtype">The type of both weights and computation.</param>
    public static implicit operator DTypePolicy(DType dtype) => new(dtype.Name);
}

/// <summary>A fixed rate or a <see cref="Schedule"/>.</summary>
public sealed class LearningRate : IArgument
{
    private readonly object value;

    private LearningRate(object value) => this.value = value;

    object? IArgument.Value => value;

    /// <summary>A fixed rate.</summary>
    /// <param name="rate">The size of the steps.</param>
    public static implicit operator LearningRate(double rate) => new(rate);

    /// <summary>A rate for each step.</summary>
    /// <param name="schedule">One of the schedules.</param>
    public static implicit operator LearningRate(Schedule schedule) => new(schedule);
}

/// <summary>An integer, which gives the same numbers on every call, or a generator, which moves on.</summary>
public sealed class Seed : IArgument
{
    private readonly object value;

    private Seed(object value) => this.value = value;

    object? IArgument.Value => value;

    /// <summary>A fixed seed.</summary>
    /// <param name="seed">The integer.</param>
    public static implicit operator Seed(int seed) => new(seed);

    /// <summary>A sequence of seeds, from <c>Ops.Random.SeedGenerator</c>.</summary>
    /// <param name="generator">The generator, which each use moves on.</param>
    public static implicit operator Seed(SeedGenerator generator) => new(generator);
}

/// <summary>Tokens, <c>["red", "fish"]</c> or <c>[12, 36]</c>, or the path of a file with one on each line.</summary>
[CollectionBuilder(typeof(Vocabulary), nameof(Create))]
public sealed class Vocabulary : OneOrMany<IntOrString>
{
    private Vocabulary(object value)
        : base(value)
    {
    }

    /// <summary>The path of a file.</summary>
    /// <param name="path">A text file with a token on each line.</param>
    public static implicit operator Vocabulary(string path) => new(path);

    /// <summary>The tokens.</summary>
    /// <param name="tokens">The tokens, in the order of their indices.</param>
    public static implicit operator Vocabulary(string[] tokens) => new(tokens);

    /// <summary>The tokens.</summary>
    /// <param name="tokens">The tokens, in the order of their indices.</param>
    public static implicit operator Vocabulary(int[] tokens) => new(tokens);

    /// <summary>The tokens.</summary>
    /// <param name="tokens">The tokens, in the order of their indices.</param>
    public static implicit operator Vocabulary(long[] tokens) => new(tokens);

    /// <summary>The tokens.</summary>
    /// <param name="tokens">The tokens, in the order of their indices.</param>
    /// <returns>The argument.</returns>
    public static Vocabulary Create(ReadOnlySpan<IntOrString> tokens) => new(tokens.ToArray());
}

/// <summary>The value of an attribute of a TensorFlow op.</summary>
[CollectionBuilder(typeof(AttributeValue), nameof(Create))]
public sealed class AttributeValue : OneOrMany<AttributeValue>
{
    private AttributeValue(object value)
        : base(value)
    {
    }

    /// <summary>An integer.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator AttributeValue(long value) => new(value);

    /// <summary>A number.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator AttributeValue(double value) => new(value);

    /// <summary>A flag.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator AttributeValue(bool value) => new(value);

    /// <summary>A string.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator AttributeValue(string value) => new(value);

    /// <summary>A type.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator AttributeValue(DType value) => new(value);

    /// <summary>A shape.</summary>
    /// <param name="value">What Keras receives.</param>
    public static implicit operator AttributeValue(Shape value) => new(value);

    /// <summary>A list of integers.</summary>
    /// <param name="values">The list's items.</param>
    public static implicit operator AttributeValue(int[] values) => new(values);

    /// <summary>A list.</summary>
    /// <param name="values">The list's items.</param>
    /// <returns>The argument.</returns>
    public static AttributeValue Create(ReadOnlySpan<AttributeValue> values) => new(values.ToArray());
}
