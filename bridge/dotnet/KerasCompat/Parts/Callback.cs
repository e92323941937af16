using System.Reflection;

namespace KerasCompat;

/// <summary>
/// One of <see cref="Callbacks"/>, or a class that derives from this one and overrides some of its hooks.
/// An exception in a hook ends the fit and reaches its caller.
/// </summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(3), Layers.Dense(1));
/// model.Compile("adam", "mse");
/// History history = model.Fit(NDArray.Zeros((8, 3)), NDArray.Zeros((8, 1)), callbacks: [new RootOfLoss()], verbose: 0);
/// Console.WriteLine(history["root"][0]);
///
/// sealed class RootOfLoss : Callback
/// {
///     public override void OnEpochEnd(int epoch, Logs logs) => logs["root"] = Math.Sqrt(logs["loss"]);
/// }
/// </code></example>
public class Callback : Handle
{
    private Model? model;

    /// <summary>For a callback that is written in C#.</summary>
    protected Callback()
    {
    }

    /// <summary>The model that is being fitted or run.</summary>
    /// <exception cref="InvalidOperationException">No model has been given the callback yet.</exception>
    protected Model Model => model ?? throw new InvalidOperationException("The callback has not been given to a model yet.");

    /// <summary>Called when a fit begins.</summary>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnTrainBegin(Logs logs)
    {
    }

    /// <summary>Called when a fit ends.</summary>
    /// <param name="logs">Those of the last epoch.</param>
    public virtual void OnTrainEnd(Logs logs)
    {
    }

    /// <summary>Called when an epoch begins.</summary>
    /// <param name="epoch">The epoch, from 0.</param>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnEpochBegin(int epoch, Logs logs)
    {
    }

    /// <summary>Called when an epoch ends, after its validation.</summary>
    /// <param name="epoch">The epoch, from 0.</param>
    /// <param name="logs">The loss and metrics, with the validation's as <c>val_loss</c> and so on. What you set here reaches later callbacks and the history.</param>
    public virtual void OnEpochEnd(int epoch, Logs logs)
    {
    }

    /// <summary>Called when a training batch begins.</summary>
    /// <param name="batch">The batch within the epoch or run, from 0.</param>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnTrainBatchBegin(int batch, Logs logs)
    {
    }

    /// <summary>Called when a training batch ends.</summary>
    /// <param name="batch">The batch within the epoch or run, from 0.</param>
    /// <param name="logs">The running loss and metrics.</param>
    public virtual void OnTrainBatchEnd(int batch, Logs logs)
    {
    }

    /// <summary>Called when an evaluation or validation begins.</summary>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnTestBegin(Logs logs)
    {
    }

    /// <summary>Called when an evaluation or validation ends.</summary>
    /// <param name="logs">The loss and metrics.</param>
    public virtual void OnTestEnd(Logs logs)
    {
    }

    /// <summary>Called when an evaluation batch begins.</summary>
    /// <param name="batch">The batch within the epoch or run, from 0.</param>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnTestBatchBegin(int batch, Logs logs)
    {
    }

    /// <summary>Called when an evaluation batch ends.</summary>
    /// <param name="batch">The batch within the epoch or run, from 0.</param>
    /// <param name="logs">The running loss and metrics.</param>
    public virtual void OnTestBatchEnd(int batch, Logs logs)
    {
    }

    /// <summary>Called when a prediction begins.</summary>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnPredictBegin(Logs logs)
    {
    }

    /// <summary>Called when a prediction ends.</summary>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnPredictEnd(Logs logs)
    {
    }

    /// <summary>Called when a prediction batch begins.</summary>
    /// <param name="batch">The batch within the epoch or run, from 0.</param>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnPredictBatchBegin(int batch, Logs logs)
    {
    }

    /// <summary>Called when a prediction batch ends.</summary>
    /// <param name="batch">The batch within the epoch or run, from 0.</param>
    /// <param name="logs">Empty, unless an earlier callback has set values.</param>
    public virtual void OnPredictBatchEnd(int batch, Logs logs)
    {
    }

    internal Callback For(Model user)
    {
        model = user;
        return this;
    }

    // Only the overridden hooks, since a batch hook makes Keras wait for each batch's logs.
    private protected override object? Unattached() => new Made(
        "parts.callback_from",
        GetType().GetMethods()
            .Where(hook => hook.DeclaringType != typeof(Callback) && hook.GetBaseDefinition().DeclaringType == typeof(Callback))
            .ToDictionary(hook => hook.Name, AsDelegate));

    private Func<int, Logs, Dictionary<string, double>> AsDelegate(MethodInfo hook) => (number, logs) =>
    {
        hook.Invoke(this, BindingFlags.DoNotWrapExceptions, null, hook.GetParameters().Length == 1 ? [logs] : [number, logs], null);
        return logs.Assigned;
    };
}
