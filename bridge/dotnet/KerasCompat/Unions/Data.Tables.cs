namespace KerasCompat;

public sealed partial class Data
{
    /// <summary>A table's features, each for the input of its name, together with its labels.</summary>
    /// <param name="table">The rows.</param>
    /// <returns>Inputs, and targets unless others are given.</returns>
    /// <exception cref="ArgumentNullException">The table is null.</exception>
    public static implicit operator Data(Table table) => new(Arguments.Required(table));
}

public sealed partial class ValidationData
{
    /// <summary>A table's features and labels.</summary>
    /// <param name="table">The rows.</param>
    /// <returns>Data to validate on.</returns>
    /// <exception cref="ArgumentNullException">The table is null.</exception>
    public static implicit operator ValidationData(Table table) => new(table);
}
