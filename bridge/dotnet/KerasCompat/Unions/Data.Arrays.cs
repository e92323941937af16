namespace KerasCompat;

// One conversion from System.Array would also take an array of records, and hide the methods that are meant for it.
public sealed partial class Data
{
    /// <summary>A copy of the array, with its shape and the type of its elements. The first axis counts the examples.</summary>
    /// <param name="values">The elements.</param>
    /// <returns>One input or target.</returns>
    /// <exception cref="ArgumentException">The array is null, or holds a null string.</exception>
    public static implicit operator Data(string[] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(string[,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(float[] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(float[,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(float[,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(float[,,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(double[] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(double[,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(double[,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(double[,,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(int[] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(int[,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(int[,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(int[,,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(long[] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(long[,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(long[,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(long[,,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(byte[] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(byte[,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(byte[,,] values) => Copied(values);

    /// <inheritdoc cref="op_Implicit(string[])"/>
    public static implicit operator Data(byte[,,,] values) => Copied(values);

    private static Data Copied(Array values) => NDArray.From(values);
}
