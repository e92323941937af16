namespace KerasCompat;

/// <summary>A learning rate for each step: one of <see cref="Schedules"/>, a delegate, or a class that derives from this one and overrides <see cref="Call"/>.</summary>
/// <example><code>
/// Optimizer optimizer = Optimizers.Adam(new Warmup(peak: 1e-3, steps: 100));
///
/// sealed class Warmup(double peak, int steps) : Schedule
/// {
///     protected override Tensor Call(Tensor step) => peak * Ops.Minimum((step + 1) / steps, 1);
/// }
/// </code></example>
public class Schedule : Configurable
{
    /// <summary>For a schedule that is written in C#.</summary>
    protected Schedule()
    {
        Peer = new(this);
        CreatePeer(new() { ["rate"] = Peer.Entry(static (Schedule schedule, Tensor step) => schedule.Call(step)) }, []);
    }

    private protected override string Family => "optimizers.schedules";

    /// <summary>Makes a schedule from a delegate.</summary>
    /// <param name="function">From the step, a float32 scalar, to the rate.</param>
    /// <param name="name">The name that it is saved under.</param>
    /// <returns>The schedule.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Schedule From(Func<Tensor, Tensor> function, string name) =>
        Py.Call<Schedule>("parts.schedule_from", Arguments.Required(function), Arguments.Required(name));

    /// <summary>Computes one rate.</summary>
    /// <param name="step">The number of updates so far.</param>
    /// <returns>The rate at that step.</returns>
    public double Apply(long step) => Run<double>(step);

    /// <summary>Computes the rate. In <c>Fit</c> it runs on a placeholder, so branch with <c>Ops.Where</c>.</summary>
    /// <param name="step">The number of updates so far, as a float32 scalar.</param>
    /// <returns>The rate, a scalar.</returns>
    /// <exception cref="InvalidOperationException">It is not overridden.</exception>
    protected virtual Tensor Call(Tensor step) => throw new InvalidOperationException($"{GetType().Name} must override Call.");
}
