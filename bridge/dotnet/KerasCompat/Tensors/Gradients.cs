using System.Collections;

namespace KerasCompat;

/// <summary>
/// Gives an op's gradient for each of its inputs, or null for an input that has none. In
/// <c>Fit</c> and compiled functions it runs once, while the graph is traced.
/// </summary>
/// <param name="op">The op, as it ran in the forward pass.</param>
/// <param name="grads">The gradient of each of its outputs.</param>
/// <returns>A gradient for each input, in their order.</returns>
public delegate IReadOnlyList<Tensor?> GradientRule(Operation op, IReadOnlyList<Tensor> grads);

/// <summary>One run of a TensorFlow op, as a gradient rule sees it.</summary>
public sealed class Operation : Handle
{
    private Operation()
    {
    }

    /// <summary>The op's name in the registry, such as <c>"Relu"</c>.</summary>
    public string Type => Get<string>("type");

    /// <summary>What it received.</summary>
    public IReadOnlyList<Tensor> Inputs => Get<Tensor[]>("inputs");

    /// <summary>What it gave.</summary>
    public IReadOnlyList<Tensor> Outputs => Get<Tensor[]>("outputs");

    /// <summary>An attribute, as a number, bool, string, <see cref="DType"/> or an array of them.</summary>
    /// <param name="name">The attribute's name in TensorFlow, such as <c>"strides"</c>.</param>
    /// <returns>Its value.</returns>
    /// <exception cref="ArgumentException">The op has no such attribute.</exception>
    public T GetAttribute<T>(string name) => Py.Call<T>("differentiation.attribute", this, name);
}

/// <summary>The registry of gradient rules that drives <c>Fit</c> and <see cref="GradientTape"/>.</summary>
public static class Gradients
{
    /// <summary>Sets an op's rule for good, on every thread. An op that has a rule in the table needs <paramref name="replace"/>.</summary>
    /// <param name="op">The op's name in TensorFlow, such as <c>"Relu"</c>.</param>
    /// <param name="rule">From the op and its outputs' gradients to its inputs' gradients.</param>
    /// <param name="replace">Whether it may take the place of the op's present rule.</param>
    /// <exception cref="ArgumentException">There is no such op, or it has a rule that is not to be replaced.</exception>
    public static void Register(string op, GradientRule rule, bool replace = false) =>
        Py.Call("differentiation.register", Arguments.Required(op), Arguments.Required(rule), replace);

    /// <summary>Uses a rule until the result is disposed. It nests, follows awaits, and is not seen by other callers.</summary>
    /// <param name="op">The op's name in TensorFlow, such as <c>"Relu"</c>.</param>
    /// <param name="rule">From the op and its outputs' gradients to its inputs' gradients.</param>
    /// <returns>What ends the override when it is disposed.</returns>
    /// <exception cref="ArgumentException">There is no such op.</exception>
    /// <example><code>
    /// using var weight = new Variable(NDArray.Scalar(0.4f));
    /// using IDisposable straightThrough = Gradients.Override("Round", (op, grads) => [grads[0]]);
    /// using var tape = new GradientTape();
    /// Console.WriteLine(tape.Gradient(Ops.Round(weight), weight));
    /// </code></example>
    public static IDisposable Override(string op, GradientRule rule) => Override(new Dictionary<string, GradientRule> { [op] = Arguments.Required(rule) });

    /// <summary>Uses several rules, by op name, until the result is disposed.</summary>
    /// <param name="rules">A rule for each op's name.</param>
    /// <returns>What ends the override when it is disposed.</returns>
    /// <exception cref="ArgumentException">There is no such op.</exception>
    public static IDisposable Override(IReadOnlyDictionary<string, GradientRule> rules) =>
        Ambient.Open(Py.Call<Opaque>("differentiation.override", rules.ToDictionary()));

    /// <summary>The rule now in force for an op, for a new rule to build on.</summary>
    /// <param name="op">The op's name in TensorFlow, such as <c>"Relu"</c>.</param>
    /// <returns>The rule.</returns>
    /// <exception cref="KerasException">The op has no rule.</exception>
    public static GradientRule Lookup(string op)
    {
        Opaque rule = Py.Call<Opaque>("differentiation.lookup", Arguments.Required(op));
        return (operation, grads) => Py.Call<Tensor?[]>("differentiation.apply_rule", rule, operation, grads);
    }

    /// <summary>The ops that have a rule in the table.</summary>
    /// <returns>Their names.</returns>
    public static IReadOnlySet<string> RegisteredOps() => Py.Call<string[]>("differentiation.registered_ops").ToHashSet();

    /// <summary>Throws a <see cref="KerasException"/> that names the worst element, unless the gradient matches finite differences.</summary>
    /// <param name="function">The function to differentiate.</param>
    /// <param name="input">The point at which to compare.</param>
    public static void Check(Func<Tensor, Tensor> function, Tensor input) => Py.Call("differentiation.check", function, input);

    /// <inheritdoc cref="Check(Func{Tensor, Tensor}, Tensor)"/>
    public static void Check(Func<Tensor, Tensor, Tensor> function, Tensor first, Tensor second) => Py.Call("differentiation.check", function, first, second);

    /// <inheritdoc cref="Check(Func{Tensor, Tensor}, Tensor)"/>
    public static void Check(Func<IReadOnlyList<Tensor>, Tensor> function, IReadOnlyList<Tensor> inputs) => Py.Call("differentiation.check", [function, .. inputs]);

    /// <summary>Lists the ops on a function's backward path, and whose rule each one gets. Nothing is run.</summary>
    /// <param name="function">The function to trace.</param>
    /// <param name="input">An example of its input.</param>
    /// <returns>The ops, from the outputs back.</returns>
    public static Explanation Explain(Func<Tensor, Tensor> function, Tensor input) => Explained([function, input]);

    /// <inheritdoc cref="Explain(Func{Tensor, Tensor}, Tensor)"/>
    public static Explanation Explain(Func<IReadOnlyList<Tensor>, Tensor> function, IReadOnlyList<Tensor> inputs) => Explained([function, .. inputs]);

    /// <summary>Lists the ops on a model's backward path. A model built from an Input needs no inputs.</summary>
    /// <param name="model">The model to trace.</param>
    /// <param name="inputs">Examples of its inputs.</param>
    /// <returns>The ops, from the outputs back.</returns>
    public static Explanation Explain(Model model, params IReadOnlyList<Tensor> inputs) => Explained([model, .. inputs]);

    private static Explanation Explained(object?[] arguments)
    {
        var (steps, table) = Py.CallUnrecorded<((string Op, string Name, string Source, string Rule)[], string)>("differentiation.explain", arguments);
        return new([.. steps.Select(step => new ExplainedOp(step.Op, step.Name, Enum.Parse<RuleSource>(step.Source, ignoreCase: true), step.Rule))], table);
    }
}

/// <summary>Whose rule an op gets.</summary>
public enum RuleSource
{
    /// <summary>The op is not differentiable, or has no rule at all.</summary>
    None,

    /// <summary>A built-in rule of the registry.</summary>
    Ours,

    /// <summary>A registered or overridden rule, or a custom gradient.</summary>
    User,

    /// <summary>TensorFlow's own.</summary>
    TensorFlow,
}

/// <summary>One op on a backward path.</summary>
/// <param name="Op">Its type, such as <c>"Relu"</c>.</param>
/// <param name="Name">Its name in the graph.</param>
/// <param name="Source">Whose rule it gets.</param>
/// <param name="Rule">The rule's name.</param>
public sealed record ExplainedOp(string Op, string Name, RuleSource Source, string Rule);

/// <summary>The ops from the outputs back to the inputs. It prints as a table.</summary>
public sealed class Explanation : IReadOnlyList<ExplainedOp>
{
    private readonly IReadOnlyList<ExplainedOp> steps;
    private readonly string table;

    internal Explanation(IReadOnlyList<ExplainedOp> steps, string table) => (this.steps, this.table) = (steps, table);

    /// <inheritdoc/>
    public int Count => steps.Count;

    /// <inheritdoc/>
    public ExplainedOp this[int index] => steps[index];

    /// <inheritdoc/>
    public IEnumerator<ExplainedOp> GetEnumerator() => steps.GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <inheritdoc/>
    public override string ToString() => table;
}
