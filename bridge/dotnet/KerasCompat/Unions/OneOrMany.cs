using System.Collections;

namespace KerasCompat;

/// <summary>The base of the argument types that take one value or a collection of them.</summary>
/// <typeparam name="T">The type of a value.</typeparam>
public abstract class OneOrMany<T> : IEnumerable<T>, IArgument
{
    private protected OneOrMany(object? value) => Value = value;

    object? IArgument.Value => Value;

    internal object? Value { get; }

    /// <summary>The values.</summary>
    /// <returns>Each value, in order.</returns>
    public IEnumerator<T> GetEnumerator()
    {
        IEnumerable values = Value switch
        {
            AsTuple tuple => tuple.Items,
            IDictionary named => named.Values,
            Array many => many,
            _ => new[] { Value },
        };
        return values.OfType<T>().GetEnumerator();
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
}
