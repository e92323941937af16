using KerasCompat.AspNetCore;
using Microsoft.AspNetCore.Routing;
using Microsoft.Extensions.DependencyInjection;

namespace Microsoft.AspNetCore.Builder;

/// <summary>Puts models on HTTP.</summary>
public static class PredictorEndpointExtensions
{
    private const string Root = "/v1/models";

    private static int mapped;

    /// <summary>
    /// Serves a model in TensorFlow Serving's REST protocol: <c>POST /v1/models/NAME:predict</c>, <c>GET /v1/models/NAME</c> for its
    /// status and <c>GET /v1/models/NAME/metadata</c>, each also with <c>/versions/NUMBER</c> after the name.
    /// </summary>
    /// <param name="endpoints">The application, or a group of its routes.</param>
    /// <param name="name">The name that was given to <see cref="PredictorServiceExtensions.AddPredictor"/>.</param>
    /// <returns>A builder whose conventions, such as <c>RequireAuthorization()</c>, apply to all of the model's routes.</returns>
    /// <exception cref="InvalidOperationException">No predictor has that name.</exception>
    public static IEndpointConventionBuilder MapPredictor(this IEndpointRouteBuilder endpoints, string name)
    {
        ArgumentNullException.ThrowIfNull(endpoints);
        IServiceProvider services = endpoints.ServiceProvider;
        if (services.PredictorNames() is var names && !names.Contains(name))
        {
            throw new InvalidOperationException($"There is no predictor \"{name}\" among [{string.Join(", ", names)}]. Call builder.Services.AddPredictor(\"{name}\", path) first.");
        }

        Lazy<ModelEndpoints> model = new(() => new(services.GetRequiredKeyedService<HostedPredictor>(name)));
        RouteGroupBuilder group = endpoints.MapGroup(Root);
        foreach (string route in new[] { name, $"{name}/versions/{{modelVersion:long}}" })
        {
            group.MapPost($"{route}:predict", context => model.Value.Predict(context));
            group.MapGet(route, context => model.Value.Status(context));
            group.MapGet($"{route}/metadata", context => model.Value.Metadata(context));
        }

        // Each model adds this route, and two of one order would be ambiguous. All come before the application's own fallback.
        endpoints.Map($"{Root}/{{**rest}}", ModelEndpoints.Unknown).WithOrder(int.MaxValue - Interlocked.Increment(ref mapped));
        return group;
    }
}
