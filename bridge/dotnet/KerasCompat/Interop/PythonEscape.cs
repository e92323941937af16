namespace KerasCompat;

/// <summary>The escape hatch, for the Python that this API does not bind.</summary>
public static class PythonEscape
{
    /// <summary>Evaluates an expression, in which <c>keras</c>, <c>tf</c>, <c>np</c> and <c>gradients</c> are defined.</summary>
    /// <typeparam name="T">A number, string, NDArray, handle, Dataset or JsonNode, or an array, tuple or dictionary of them.</typeparam>
    /// <param name="expression">It is code, so pass users' text as an argument.</param>
    /// <param name="arguments">If there are any, the expression's value is called with them. A Dataset arrives as tf.data's.</param>
    /// <returns>The value. For <c>None</c> it is the type's default: null, zero or false.</returns>
    /// <exception cref="ArgumentException">Python refuses a value, or the result cannot be read as this type.</exception>
    /// <exception cref="KerasException">The expression fails in another way.</exception>
    /// <example><code>
    /// using Layer dense = Layers.Dense(3);
    /// Console.WriteLine(PythonEscape.Evaluate&lt;int&gt;("lambda layer: layer.units", dense));
    /// </code></example>
    public static T Evaluate<T>(string expression, params object?[] arguments) =>
        Py.Call<ValueTuple<T>>("escape.evaluate", [Arguments.Required(expression), .. arguments ?? [null]]).Item1; // a tuple reads None as any type

    /// <summary>Evaluates an expression for its effect, and drops its value.</summary>
    /// <inheritdoc cref="Evaluate{T}" path="/param|/exception"/>
    public static void Evaluate(string expression, params object?[] arguments) => Evaluate<Nothing>(expression, arguments);
}
