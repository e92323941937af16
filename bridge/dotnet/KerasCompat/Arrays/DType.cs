using System.Diagnostics.CodeAnalysis;
using System.Numerics;

namespace KerasCompat;

/// <summary>An element type. Keras's name for it, such as <c>"int32"</c>, converts to one.</summary>
[SuppressMessage("Naming", "CA1720", Justification = "These are the names of the types.")]
public sealed class DType : IArgument
{
    private static readonly Dictionary<string, DType> ByName = [];

    private DType(string name, Elements? elements)
    {
        Name = name;
        Storage = elements;
        ByName[name] = this;
    }

    /// <summary><see cref="bool"/></summary>
    public static DType Bool { get; } = new("bool", new BoolElements());

    /// <summary><see cref="sbyte"/></summary>
    public static DType Int8 { get; } = new("int8", new RealElements<sbyte>());

    /// <summary><see cref="short"/></summary>
    public static DType Int16 { get; } = new("int16", new RealElements<short>());

    /// <summary><see cref="int"/></summary>
    public static DType Int32 { get; } = new("int32", new RealElements<int>());

    /// <summary><see cref="long"/></summary>
    public static DType Int64 { get; } = new("int64", new RealElements<long>());

    /// <summary><see cref="byte"/></summary>
    public static DType UInt8 { get; } = new("uint8", new RealElements<byte>());

    /// <summary><see cref="ushort"/></summary>
    public static DType UInt16 { get; } = new("uint16", new RealElements<ushort>());

    /// <summary><see cref="uint"/></summary>
    public static DType UInt32 { get; } = new("uint32", new RealElements<uint>());

    /// <summary><see cref="ulong"/></summary>
    public static DType UInt64 { get; } = new("uint64", new RealElements<ulong>());

    /// <summary><see cref="Half"/></summary>
    public static DType Float16 { get; } = new("float16", new RealElements<Half>());

    /// <summary><see cref="float"/></summary>
    public static DType Float32 { get; } = new("float32", new RealElements<float>());

    /// <summary><see cref="double"/></summary>
    public static DType Float64 { get; } = new("float64", new RealElements<double>());

    /// <summary><see cref="Complex"/></summary>
    public static DType Complex128 { get; } = new("complex128", new ComplexElements());

    /// <summary><see cref="string"/></summary>
    public static DType String { get; } = new("string", new StringElements());

    /// <summary>For tensors only. An <see cref="NDArray"/> receives it as float32.</summary>
    public static DType BFloat16 { get; } = new("bfloat16", null);

    /// <summary>For tensors only. An <see cref="NDArray"/> receives it as complex128.</summary>
    public static DType Complex64 { get; } = new("complex64", null);

    /// <summary>A handle to a variable, as a gradient rule may meet among an op's inputs.</summary>
    public static DType Resource { get; } = new("resource", null);

    /// <summary>An opaque value such as a tensor list, as a gradient rule may meet.</summary>
    public static DType Variant { get; } = new("variant", null);

    /// <summary>Keras's name for the type.</summary>
    public string Name { get; }

    object? IArgument.Value => Name;

    internal Elements Elements =>
        Storage ?? throw new ArgumentException($"An NDArray cannot hold {Name}: .NET has no such type.");

    /// <summary>Not bfloat16, which no array holds.</summary>
    internal bool IsFloating => Storage is { IsFloating: true };

    private Elements? Storage { get; }

    /// <summary>The type of this name.</summary>
    /// <param name="name">Keras's name, such as <c>"float32"</c>.</param>
    /// <exception cref="ArgumentException">No type has this name.</exception>
    public static implicit operator DType(string name) =>
        ByName.GetValueOrDefault(name)
        ?? throw new ArgumentException($"Expected a dtype among {string.Join(", ", ByName.Keys)}. Received: \"{name}\".");

    /// <summary>Whether they are one type. Either may be a name.</summary>
    /// <param name="left">One type.</param>
    /// <param name="right">The other.</param>
    public static bool operator ==(DType? left, DType? right) => ReferenceEquals(left, right);

    /// <summary>Whether they are different types. Either may be a name.</summary>
    /// <param name="left">One type.</param>
    /// <param name="right">The other.</param>
    public static bool operator !=(DType? left, DType? right) => !ReferenceEquals(left, right);

    /// <inheritdoc/>
    public override bool Equals(object? obj) => ReferenceEquals(this, obj);

    /// <inheritdoc/>
    public override int GetHashCode() => Name.GetHashCode(StringComparison.Ordinal);

    /// <inheritdoc/>
    public override string ToString() => Name;

    internal static DType? Find(Type type) => ByName.Values.FirstOrDefault(dtype => dtype.Storage?.Type == type);

    internal static DType Of(Type type) =>
        Find(type) ?? throw new ArgumentException(
            $"An NDArray cannot hold {type.Name}. It holds integers, Half, float, double, Complex, bool and string.");

    internal static DType Of<T>() => Cached<T>.Value ??= Of(typeof(T));

    private static class Cached<T>
    {
        public static DType? Value;
    }
}
