using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>
/// An immutable array in TensorFlow's memory, or the placeholder for one while a model or a graph is
/// being built. A number converts to a tensor that takes the dtype of the other operand.
/// </summary>
public class Tensor : Handle
{
    internal Tensor()
    {
    }

    private Tensor(object number)
        : base(number)
    {
    }

    /// <summary>The length of each axis.</summary>
    public Shape Shape => Py.Call<Shape>("tensors.shape_of", this);

    /// <summary>The type of the elements.</summary>
    public DType DType => Py.Call<DType>("tensors.dtype_of", this);

    /// <summary>The mask that a layer such as Embedding attached, if any.</summary>
    public Tensor? Mask => Py.Call<Tensor?>("tensors.mask_of", this);

    /// <summary>Part of the tensor, indexed as an <see cref="NDArray"/> is.</summary>
    /// <param name="slices">A position or a range for each axis, from the first.</param>
    /// <exception cref="ArgumentException">A position is outside its axis.</exception>
    [IndexerName("Part")]
    public Tensor this[params ReadOnlySpan<Slice> slices] => Py.Call<Tensor>("tensors.index", this, slices.ToArray());

    /// <summary>A copy of the array.</summary>
    /// <param name="array">The values.</param>
    public static implicit operator Tensor(NDArray array) => From(array);

    /// <summary>A number.</summary>
    /// <param name="number">The value.</param>
    public static implicit operator Tensor(double number) => new(number);

    /// <summary>A number.</summary>
    /// <param name="number">The value.</param>
    public static implicit operator Tensor(long number) => new(number);

    /// <summary>Adds, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator +(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.add", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Subtracts, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator -(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.subtract", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Multiplies, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator *(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.multiply", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Divides, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator /(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.divide", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Takes the modulus, element by element, with broadcasting. As in Python, it has the sign of the right operand.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator %(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.mod", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Compares, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator <(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.less", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Compares, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator >(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.greater", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Compares, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator <=(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.less_equal", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Compares, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator >=(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.greater_equal", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Takes the logical and, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator &(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.logical_and", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Takes the logical or, element by element, with broadcasting.</summary>
    /// <param name="left">The first operand.</param>
    /// <param name="right">The second operand.</param>
    public static Tensor operator |(Tensor left, Tensor right) => Py.Call<Tensor>("kc.ops.logical_or", Arguments.Required(left), Arguments.Required(right));

    /// <summary>Negates each element.</summary>
    /// <param name="tensor">The operand.</param>
    public static Tensor operator -(Tensor tensor) => Py.Call<Tensor>("kc.ops.negative", Arguments.Required(tensor));

    /// <summary>Inverts each bool.</summary>
    /// <param name="tensor">The operand.</param>
    public static Tensor operator !(Tensor tensor) => Py.Call<Tensor>("kc.ops.logical_not", Arguments.Required(tensor));

    /// <summary>A copy of the array.</summary>
    /// <param name="array">The values.</param>
    /// <returns>A tensor of the array's shape and type.</returns>
    public static Tensor From(NDArray array) => Py.Call<Tensor>("tensors.from_array", new Borrowed(Arguments.Required(array)));

    /// <summary>A copy of the values. A placeholder has none, and throws.</summary>
    /// <returns>An array of the tensor's shape.</returns>
    public NDArray ToNDArray() => Py.Call<NDArray>("runtime.host.identity", this);

    /// <summary>A copy of the values, in row-major order.</summary>
    /// <returns>All the elements.</returns>
    /// <exception cref="InvalidCastException">The elements are of another type.</exception>
    public T[] ToArray<T>() => ToNDArray().ToArray<T>();

    /// <summary>The value of a tensor with one element.</summary>
    /// <returns>The element.</returns>
    /// <exception cref="InvalidOperationException">There is not exactly one element.</exception>
    /// <exception cref="InvalidCastException">The element is of another type.</exception>
    public T Item<T>() => ToNDArray().Item<T>();

    /// <summary>The values, or the shape and dtype of a placeholder.</summary>
    /// <returns>Text for a person to read.</returns>
    public override string ToString() =>
        IsDisposed ? "Tensor (disposed)" : Py.Call<bool>("tensors.has_values", this) ? ToNDArray().ToString() : $"Tensor(shape={Shape}, dtype={DType})";
}

/// <summary>A tensor that can be assigned, such as a layer's weight. A tape watches it by itself.</summary>
public sealed class Variable : Tensor
{
    /// <summary>A variable that starts as a copy of <paramref name="initialValue"/>.</summary>
    /// <param name="initialValue">Its first values, which fix its shape and type.</param>
    /// <param name="trainable">Whether tapes watch it, and training changes it.</param>
    /// <param name="name">Its name. Default: one is made up.</param>
    public Variable(Tensor initialValue, bool trainable = true, string? name = null) =>
        Create(new("tensors.make_variable", Arguments.Required(initialValue), trainable, name));

    /// <summary>Its own name, such as <c>"kernel"</c>.</summary>
    public string Name => Get<string>("name");

    /// <summary>Its name within its layers, such as <c>"dense/kernel"</c>.</summary>
    public string Path => Get<string>("path");

    /// <summary>Whether training changes it.</summary>
    public bool Trainable
    {
        get => Get<bool>("trainable");
        set => Set("trainable", value);
    }

    /// <summary>Replaces its values.</summary>
    /// <param name="value">Values of the variable's shape.</param>
    /// <exception cref="ArgumentException">The values have another shape.</exception>
    public void Assign(Tensor value) => Invoke<Nothing>("assign", ("value", Arguments.Required(value)));

    /// <summary>Adds to its values.</summary>
    /// <param name="value">Values of the variable's shape.</param>
    /// <exception cref="ArgumentException">The values have another shape.</exception>
    public void AssignAdd(Tensor value) => Invoke<Nothing>("assign_add", ("value", Arguments.Required(value)));

    /// <summary>Subtracts from its values.</summary>
    /// <param name="value">Values of the variable's shape.</param>
    /// <exception cref="ArgumentException">The values have another shape.</exception>
    public void AssignSub(Tensor value) => Invoke<Nothing>("assign_sub", ("value", Arguments.Required(value)));

    /// <summary>Whether the other is a handle to the same variable.</summary>
    /// <param name="obj">The value to compare with.</param>
    /// <returns>True for the same variable, whatever its values.</returns>
    public override bool Equals(object? obj) => SharesObjectWith(obj);

    /// <inheritdoc/>
    public override int GetHashCode() => IdentityHash;
}
